"""Writes a level as OBJ and MTL files: everything as it stands in the current frame."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...core.arrays import Array, in_parallel, run_starts, spans, starts_of
from ...core.mesh.geometry import Geometry, to_srgb, y_up
from ...core.mesh.streams import LIGHTMAP_SLOT
from ...core.mesh.vertex_order import FirstUse
from ...model.materials import MaterialData
from ...model.stages import Batched
from ...outputs import Outputs
from ..names import distinct_names
from .text import decimal, joined, lines, whole

OBJECTS_AT_ONCE = 16


@dataclass
class _Object:
    name: str
    origin: Array
    geometry: Geometry


def write_obj(level: Batched, translate: Callable[[dict[MaterialData | None, str]], str], outputs: Outputs) -> None:
    """Writes the files. `translate` gets the materials with their names in the file, and returns the MTL text."""
    library = outputs.folder / f"{_word(outputs.name, spaces=True)}.mtl"
    materials = list(dict.fromkeys(surface.material for surface in level.scene.surfaces))
    words = dict(zip(materials, _distinct_words([each.name if each else "Default" for each in materials])))
    material_names = [words[surface.material] for surface in level.scene.surfaces]
    outputs.stage(library).write_text(translate(words) if words else "", "utf-8")
    sources = (*level.scene.sources, *(source for batch in level.batches for source in batch.sources))
    suffixes = [".obj", ".lightmap.obj"][:1 + any(source.layout.has_lightmap for source in sources)]
    objects = [*(_Object(copy.name, *batch.placed(copy)) for batch in level.batches for copy in batch.copies),
               *_kept(level)]
    names = _distinct_words([item.name for item in objects])
    firsts = starts_of(np.array([len(item.geometry.positions) for item in objects])) + 1
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(outputs.stage(outputs.path(suffix)).open("wb")) for suffix in suffixes]
        for file in files:
            file.write(f"mtllib {library.name}\n".encode())
        for some in spans(len(objects), OBJECTS_AT_ONCE):
            for before, uvs, after in in_parallel(
                    lambda n: _object_text(objects[n], names[n], firsts[n], material_names, len(files)),
                    range(some.start, some.stop)):
                for file, uv in zip(files, uvs):
                    file.writelines([before, uv, after])
        loose = b"".join(_loose_text(level, firsts[-1]))
        for file in files:
            file.write(loose)


def _kept(level: Batched) -> Iterator[_Object]:
    first_use = FirstUse(len(level.scene.world.positions))
    for _, triangles in level.kept_placements():
        origin, geometry, (source,) = level.scene.extracted(triangles, first_use)
        yield _Object(source.name, origin, geometry)


def _object_text(item: _Object, name: str, first: int, material_names: list[str],
                 uv_sets: int) -> tuple[bytes, list[bytes], bytes]:
    """Returns an object's text before its UVs, the UVs for each file, and the text after them."""
    geometry, count = item.geometry, len(item.geometry.positions)
    colours: list[Array] = [channel for layer in geometry.colours[:1] for channel in to_srgb(layer)[:, :3].T]
    points = lines(b"v", *(decimal(axis, 6) for axis in y_up(geometry.positions + item.origin).T),
                   *(decimal(channel, 4) for channel in colours))
    normals = lines(b"vn", *(decimal(axis, 4) for axis in y_up(geometry.normals).T))
    layers = [*geometry.uvs, *[np.zeros((count, 2))] * 2]
    uvs = [lines(b"vt", *(decimal(axis, 6) for axis in layers[slot].T)) for slot in (0, LIGHTMAP_SLOT)[:uv_sets]]
    numbers = whole(np.arange(first, first + count))
    corners = joined(numbers, b"/", numbers, b"/", numbers)
    faces = [b"s 1\n"]
    starts = run_starts(geometry.materials)
    for low, high in pairwise(starts):
        faces += [f"usemtl {material_names[geometry.materials[low]]}\n".encode(),
                  lines(b"f", *(corners.take(column, axis=0) for column in geometry.triangles[low:high].T))]
    return f"o {name}\n".encode() + points + normals, uvs, b"".join(faces)


def _loose_text(level: Batched, first: int) -> Iterator[bytes]:
    """Yields loose points and edges. They come last, since they have no normals or UVs to keep the numbers in step."""
    for number in np.flatnonzero(level.scene.by_placement(lambda source: source.mesh.loose is not None)).tolist():
        source, matrix = level.scene.source_of(number), level.scene.placements.matrices[number]
        corners, loose = source.mesh.corners, source.mesh.loose
        assert loose
        used = np.union1d(*loose)
        points, edges = corners.points[corners.corner_points[used]], used.searchsorted(loose.edges)
        yield f"o {_word(source.name)}_loose\n".encode()
        placed = y_up(np.nan_to_num(points) @ matrix[:3, :3].T + matrix[:3, 3])
        yield lines(b"v", *(decimal(axis, 6) for axis in placed.T))
        yield lines(b"l", *(whole(ends + first) for ends in edges.T))
        first += len(points)


def _word(name: str, spaces: bool = False) -> str:
    """Replaces what OBJ cannot quote: a space ends a name, # starts a comment, and a backslash joins two lines."""
    return re.sub(r"[^\S ]|[#\\\x00-\x1f]" if spaces else r"[\s#\\\x00-\x1f]", "_", name) or "_"


def _distinct_words(names: list[str]) -> list[str]:
    return distinct_names(map(_word, names))
