"""Compares every vertex stream with the source's, as far as each format can hold it."""

from collections.abc import Container, Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..model.stages import Batched
from .faces import Faces
from .looks import family_name
from .matching import Leeway, differences, paired
from .triangles import LIGHTMAP_LAYER, Triangles

TINT = "vertex colours"
STRAY_NORMALS = 0.005  # of the triangles: Blender cannot store a custom normal where the faces around it fold back
# Blender rounds custom normals, and its FBX importer gives colours 8 bits in sRGB. OBJ has four decimals.
LEEWAY = Leeway(direction=0.1, colour=1e-3, value=1e-4, moving_layers=("TEXCOORD", "COLOR"))
LEEWAYS = {".fbx": replace(LEEWAY, colour=0.01)}


def against_source(source: Triangles, result: Triangles, batches: Container[str], level: Batched) -> Iterator[str]:
    expected, actual = _expected(source, np.ones(len(source), bool)), result.faces
    atlases = {family_name(each["name"]) for each in level.report.get("materials", {}).get("atlases", ())}
    in_atlas = result.with_look(lambda look: look.name in atlases)
    is_kept = result.of_object(lambda item: item.name not in batches)  # such an object is checked by its name
    excused = {name: in_atlas for name in expected.streams if name.startswith("TEXCOORD")}
    return _faults(expected, replace(actual, excused=excused | dict.fromkeys(expected.labels, is_kept)), LEEWAY)


def against_result(result: Triangles, file: Faces, suffix: str, batches: Container[str]) -> Iterator[str]:
    """Checks the streams that a format can hold. Posed objects are skipped, since a file may show another pose."""
    is_posed = result.of_object(lambda item: item.is_posed if suffix == ".glb" else item.moves and suffix == ".fbx")
    expected = replace(_expected(result, ~is_posed), labels={})
    for name, values in list(expected.streams.items()):
        kind, _, slot = name.partition("_")
        if (not kind and suffix in (".fbx", ".obj")) or (suffix == ".obj" and slot not in ("", "0")):
            del expected.streams[name]
        elif suffix == ".obj" and slot:  # which layer comes first is known only in a batch
            values[result.of_object(lambda item: item.name not in batches) & _has(result, f"{kind}_1")] = np.nan
            values[..., 3:] = np.nan
        elif suffix == ".glb" and kind == "TEXCOORD":  # each UDIM tile has a material, and UVs of its own
            values[result.with_look(lambda look: look.is_tiled)] = np.nan
    return _faults(expected, file, LEEWAYS.get(suffix, LEEWAY))


def _has(triangles: Triangles, name: str) -> Array:
    values = triangles.streams.get(name)
    return np.zeros(len(triangles), bool) if values is None else np.asarray(np.isfinite(values).any(axis=(1, 2)))


def _expected(triangles: Triangles, judged: Array) -> Faces:
    """Returns the faces with the streams that an output must keep. NaN marks what is not judged.

    Lightmap layers have checks of their own. TINT is white on a face with no colours, which must not get any.
    """
    streams = {name: values.copy() for name, values in triangles.streams.items() if not name.startswith(LIGHTMAP_LAYER)}
    streams[TINT] = np.ones((len(triangles), 3, 3), np.float32)
    streams[TINT][_has(triangles, "COLOR_0")] = np.nan
    for values in streams.values():
        values[~(judged & triangles.is_sound)] = np.nan
    return replace(triangles.faces, streams=streams)


def _faults(expected: Faces, actual: Faces, leeway: Leeway) -> Iterator[str]:
    """Describes the streams that differ. Missing and flipped triangles are left to `triangle_faults.py`."""
    tint = np.nan_to_num(actual.streams.get("COLOR_0", np.ones((len(actual), 3, 3), np.float32)), nan=1)
    actual = replace(actual, streams=actual.streams | {TINT: tint})
    old, new = paired(expected, actual, leeway)
    for fault, found in differences(expected, old, actual, new, leeway).items():
        if fault != "flipped winding" and (fault != "other normals" or len(found) > STRAY_NORMALS * len(new)):
            yield actual.sentence(fault, found)
