"""The files of an image. UDIM sets and sequences have several."""

import os
import re
from pathlib import Path

import bpy
from bpy.types import Image

FRAME_NUMBER = re.compile(r"\d+(?=\D*$)")


def file_of(image: Image) -> Path:
    return Path(bpy.path.abspath(image.filepath, library=image.library))


def files_of(image: Image) -> list[Path]:
    """Each tile's, in the order of the tiles, or else each frame's that exists, or else the image's one file."""
    path = file_of(image)
    if image.source == "TILED":
        return [path.with_name(tile_name(path.name, tile.number)) for tile in image.tiles] if path.name else []
    if image.source == "SEQUENCE" and FRAME_NUMBER.search(path.stem) and os.path.isdir(path.parent):
        frame = re.compile(r"\d+".join(map(re.escape, FRAME_NUMBER.split(path.stem))) + re.escape(path.suffix))
        return sorted(other for other in path.parent.iterdir() if frame.fullmatch(other.name))
    return [path]


def tile_name(name: str, number: int) -> str:
    row, column = divmod(number - 1001, 10)
    return name.replace("<UDIM>", str(number)).replace("<UVTILE>", f"u{column + 1}_v{row + 1}")
