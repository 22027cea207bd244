"""Finds the files of an image. UDIM sets and sequences have several."""

import os
import re
import tempfile
from pathlib import Path

import bpy
from bpy.types import Image

from ...errors import DrawlessError

FRAME_NUMBER = re.compile(r"\d+(?=\D*$)")


def file_of(image: Image) -> Path:
    return Path(bpy.path.abspath(image.filepath, library=image.library))


def files_of(image: Image) -> list[Path]:
    """Returns the file of each tile in order, or of each frame that exists, or else the image's one file."""
    path = file_of(image)
    if image.source == "TILED":
        return [path.with_name(tile_name(path.name, tile.number)) for tile in image.tiles] if path.name else []
    if image.source == "SEQUENCE" and FRAME_NUMBER.search(path.stem) and os.path.isdir(path.parent):
        frame = re.compile(r"\d+".join(map(re.escape, FRAME_NUMBER.split(path.stem))) + re.escape(path.suffix))
        return sorted(other for other in path.parent.iterdir() if frame.fullmatch(other.name))
    return [path]


def is_unsaved_set(image: Image) -> bool:
    return image.source == "TILED" and not image.filepath and not image.packed_file


def unsaved_tiles(image: Image) -> tuple[str, dict[str, bytes]]:
    """Returns a pattern for a set's file names, and each tile's bytes.

    It saves a copy, since saving changes an image.
    """
    if image.is_dirty:
        raise DrawlessError(f"The UDIM image {image.name} is painted and was never saved. Save it first.")
    pattern = f"{bpy.path.clean_name(image.name)}.<UDIM>.{'exr' if image.is_float else 'png'}"
    twin = image.copy()
    try:
        twin.file_format = "OPEN_EXR" if image.is_float else "PNG"
        for tile in [tile for tile in twin.tiles if not all(tile.size)]:  # added, but never filled
            twin.tiles.remove(tile)
        with tempfile.TemporaryDirectory() as folder:
            twin.save(filepath=str(Path(folder, pattern)))
            return pattern, {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}
    finally:
        bpy.data.images.remove(twin)


def tile_name(name: str, number: int) -> str:
    row, column = divmod(number - 1001, 10)
    return name.replace("<UDIM>", str(number)).replace("<UVTILE>", f"u{column + 1}_v{row + 1}")
