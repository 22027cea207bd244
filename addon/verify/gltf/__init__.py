"""Compares a glTF output with its glTF input. Both are parsed, so it needs no Blender and trusts no importer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...errors import DrawlessError
from ...formats.gltf.document import Document, Json
from ...formats.gltf.loading import load_gltf
from ...formats.gltf.opacity import drop_needless_alpha
from ...model.comparison import RESULT, Comparison
from ...model.keys import KeyMaker, as_json
from ...model.report import some
from ...model.stages import Batched
from ...outputs import Outputs
from ...settings import Settings
from ...settings.engines import Support
from ..batches import batch_faults
from ..matching import Leeway, differences, paired
from .file import GltfFile, extras
from .flattening import INDEX, LIGHTMAP_UVS, MATERIAL, TEXTURE_UVS, Drawn, Flattener, glb_batches
from .opacity import opacity_faults
from .structure import clip_faults, file_faults, node_faults


def verify_gltf(source: Path, finished: Document, level: Batched, settings: Settings, outputs: Outputs) -> Comparison:
    """Checks the written GLB. If the run writes none, it checks the document that the other formats come from."""
    path = outputs.path(".glb")
    subject = path.name if path in outputs.paths else RESULT
    try:
        output = load_gltf(outputs.exact(path)) if path in outputs.paths else finished
    except DrawlessError as error:
        return Comparison(subject, [str(error).rstrip(".")])
    made_opaque = drop_needless_alpha(document := load_gltf(source))
    return Comparison(subject, list(_faults(GltfFile(document), made_opaque, GltfFile(output), level, settings)))


def _faults(source: GltfFile, made_opaque: dict[int, Json], output: GltfFile, level: Batched,
            settings: Settings) -> Iterator[str]:
    report, keys = level.report, KeyMaker(settings.ignore_property)
    yield from batch_faults(level.batches, glb_batches(output, level.batches), settings.max_vertices)
    written = {output.name(index): extras(node) for index, node in enumerate(output.nodes)}
    if names := [batch.name for batch in level.batches
                 if batch.name in written and written[batch.name] != as_json(batch.key.properties)]:
        yield f"{some(names)} differs in its properties"
    yield from file_faults(source, output)
    yield from clip_faults(source, output)
    yield from node_faults(source, output, report, settings)

    equal = [name for each in report.get("materials", {}).get("equal", ())
             for name in (each["name"], *each["replaces"])]
    in_extras = {name for index in range(len(source.nodes)) for name in source.instances(index)
                 if name.startswith("_") and settings.target.support("gpu instancing") == Support.REFUSED}
    before, after = Flattener(source, keys, equal), Flattener(output, keys, equal, in_extras)
    roots = [[*(scene.get("nodes", []) for scene in file.scenes), file.strays] for file in (source, output)]
    for number, (old, new) in enumerate(zip(*roots)):
        is_level = number == source.default_scene
        expected = before.drawn(index for index in source.below(old)
                                if source.name(index) not in settings.cull_region)
        actual = after.drawn(index for index in output.below(new) if output.name(index) not in settings.cull_region)
        yield from opacity_faults(source, expected, made_opaque)
        _excuse(expected, actual, output, level, settings)
        yield from _face_faults(expected, actual, source, report.get("culling", {}).get("removed", 0) * is_level,
                                settings)


def _excuse(expected: Drawn, actual: Drawn, output: GltfFile, level: Batched, settings: Settings) -> None:
    """Exempts from the comparison what an atlas or a new lightmap layout rightly changes."""
    atlases = {each["name"] for each in level.report.get("materials", {}).get("atlases", ())}
    in_atlas = np.array([*(each.get("name") in atlases for each in output.json.get("materials", ())), False])
    for name in (MATERIAL, "TEXCOORD_0", *(each for each in expected.faces.streams if each.startswith(TEXTURE_UVS))):
        actual.faces.excused[name] = in_atlas[actual.materials]
    faces, is_laid_out = expected.faces, settings.bake_lightmaps or "lightmap_packing" in level.report
    if is_laid_out and len(faces):
        faces.labels[INDEX][~expected.is_tiled | settings.bake_lightmaps] = 0
    if (uvs := faces.streams.get(LIGHTMAP_UVS)) is not None:
        if "TEXCOORD_1" in faces.streams:  # it is judged within its tile
            faces.streams["TEXCOORD_1"][np.isfinite(uvs).all(axis=(1, 2))] = np.nan
        if is_laid_out:
            is_unmapped = np.isin(faces.owners, faces.owners[~np.ptp(uvs, axis=1).any(axis=1)])
            uvs[~expected.is_tiled | (is_unmapped & settings.bake_lightmaps)] = np.nan


def _face_faults(expected: Drawn, actual: Drawn, source: GltfFile, culled: int, settings: Settings) -> Iterator[str]:
    leeway = Leeway(moving_layers=("TEXCOORD",) * settings.bake_lightmaps)
    old, new = paired(expected.faces, actual.faces, leeway)
    lost, added = np.delete(np.arange(len(expected.faces)), old), np.delete(np.arange(len(actual.faces)), new)
    if len(lost) > culled:
        yield expected.faces.sentence("no twin in the output", lost) + f", and only {culled:,} culled" * bool(culled)
    if len(added):
        yield actual.faces.sentence("no twin in the source", added)
    faults = differences(expected.faces, old, actual.faces, new, leeway) if len(old) else {}
    if not settings.merge_transparent:
        blends = np.array([*(each.get("alphaMode") == "BLEND" for each in source.json.get("materials", ())), False])
        same_draw = (np.diff(expected.draws[old]) == 0) & (np.diff(actual.draws[new]) == 0)
        is_back = same_draw & (np.diff(old) < 0) & blends[expected.materials[old[1:]]]
        faults["another order of blending"] = new[1:][is_back]
    yield from (actual.faces.sentence(fault, found) for fault, found in faults.items() if len(found))
