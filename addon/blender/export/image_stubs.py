"""Lets the glTF exporter see a tiny file in place of each large one, which it would decode only to copy its bytes."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Image

from ...formats.images import image_size, mime_type
from ...model.images import JPEG, PNG
from ..materials.image_sets import file_of
from ..materials.images import read_image, stored_bytes
from ..temporary import Changes
from .proxies import ProxyScene

LARGE = 256**2  # pixels
FILE_FORMATS = {PNG: "PNG", JPEG: "JPEG"}


def images_in(tree: Any) -> set[Image]:
    """Returns the images of all nodes in a tree and its groups, whether they are linked or not."""
    nodes = tree.nodes if tree else ()
    return {node.image for node in nodes if getattr(node, "image", None)}.union(
        *map(images_in, {getattr(node, "node_tree", None) for node in nodes}))


def sound_files(images: Iterable[Image]) -> dict[Image, bytes]:
    """Returns the files of the images that the exporter can copy as they are."""
    return {image: stored_bytes(image) for image in images
            if image.source == "FILE" and not image.is_dirty and not read_image(image).fault}


def is_slow_to_load(image: Image, data: bytes) -> bool:
    width, height = image_size(view := memoryview(data)) or (0, 0)
    return width * height >= LARGE and mime_type(view) in FILE_FORMATS and not (image.has_data or image.packed_file)


@contextmanager
def stubbed(files: dict[Image, bytes], scene: ProxyScene) -> Iterator[dict[bytes, bytes]]:
    """Points each image at a file of one pixel, of the same name and type. Gives each such file's original."""
    originals, blanks = {}, dict[str | None, bytes]()
    with Changes() as changes:
        for image, data in files.items():
            if (kind := mime_type(memoryview(data))) not in blanks:
                blanks[kind] = _blank(FILE_FORMATS[kind or PNG], scene)
            digest = hashlib.sha256(data).hexdigest()
            (path := scene.folder / digest[:16] / file_of(image).name).parent.mkdir(exist_ok=True)
            path.write_bytes(stub := blanks[kind] + digest.encode())  # readers ignore what follows the end
            originals[stub] = data
            changes.callback(image.buffers_free)
            changes.set(image, "filepath_raw", str(path))
        yield originals


def _blank(file_format: str, scene: ProxyScene) -> bytes:
    blank = scene.generated.add(bpy.data.images.new("~blank", 1, 1))
    blank.file_format = file_format
    blank.save(filepath=str(path := Path(scene.folder, "blank")))
    return path.read_bytes()
