"""Applies the optimized level to the glTF document that it was read from."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...core.arrays import Array, first_equal_row, rows, run_starts
from ...core.lod.chains import Chain
from ...core.mesh.streams import uv_stream
from ...core.mesh.vertex_order import FirstUse
from ...model.kept_meshes import finished, in_slot_order, source_orders, with_lightmap_binding
from ...model.materials import Surface
from ...model.sources import Source
from ...model.stages import Batched
from ...settings import Settings
from ...settings.engines import Engine, Support
from . import gltf_document
from .document import TRIANGLES, Document, Json, add_extras, extras_of
from .instances import instances_as_children, remove_instancing
from .lods import MeshLods
from .materials import TranslateAtlases
from .meshes import flipped_v, present
from .nodes import default_scene
from .primitives import PrimitiveGroup, triangle_count
from .pruning import prune, unreferenced
from .reading import GltfScene
from .references import LIGHTS
from .translation import Appearance, GltfTranslation, Use


def rewritten(read: GltfScene, level: Batched, translate_atlases: TranslateAtlases | None,
              settings: Settings) -> Document:
    """Changes the input's document in place: it removes merged nodes, adds the batches and updates kept meshes."""
    document, spared = read.document, unreferenced(read.document.json)
    kept = {number: source for number, source in enumerate(level.scene.sources) if not source.merges}

    def translate(uses: list[Use], _: object) -> GltfTranslation:
        own = [Use(Surface(material), source.layout.names) for source in kept.values() for material in source.materials]
        appearances = read.materials.appearances(list(dict.fromkeys((*uses, *own))), translate_atlases)
        _update_kept(read, level, kept, appearances)
        _remove_merged(read, settings)
        _adapt_to_engine(read, settings.target)
        return GltfTranslation(document, appearances, {})

    gltf_document(level, translate, settings)
    prune(document, read.pins, spared)
    return document


def _remove_merged(read: GltfScene, settings: Settings) -> None:
    """Removes the merged nodes. One that holds points, lines or a remaining child stays, without its triangles."""
    content, staying, remains = read.document.json, set(), dict[int, int | None]()
    for node in reversed(read.nodes):
        if node.mesh and (node not in read.kept or node.name in settings.cull_region):
            if (index := node.json.pop("mesh")) not in remains:
                rest = [each for each in node.mesh["primitives"] if not triangle_count(content, each)]
                remains[index] = read.document.add("meshes", node.mesh | {"primitives": rest}) if rest else None
            node.json |= present(mesh=remains[index])
            if "mesh" not in node.json:
                remove_instancing(node.json)
        if "children" in node.json:
            node.json |= present(children=[child for child in node.json.pop("children") if child in staying])
        if node in read.kept or node.json.keys() & {"children", "mesh"}:
            staying.add(node.index)
        else:
            content["nodes"][node.index] = {}
    scene = default_scene(content)
    scene["nodes"] = [index for index in scene.get("nodes", ()) if index in staying]


def _adapt_to_engine(read: GltfScene, engine: Engine) -> None:
    """Marks the file's own lights for an import script to leave alone, and expands instances the engine cannot read."""
    for node in read.nodes:
        if engine.adjusts_lights and LIGHTS in node.json.get("extensions", ()):
            add_extras(node.json, drawless_light_as_is=True)
        if engine.support("gpu instancing") == Support.REFUSED and node.instance_attributes and "mesh" in node.json:
            instances_as_children(read.document, node)


def _update_kept(read: GltfScene, level: Batched, sources: dict[int, Source],
                 appearances: dict[Use, Appearance]) -> None:
    """Updates the kept nodes. Those that shared a mesh and are changed alike still share it, in the first's order."""
    meshes, orders = dict[object, int](), source_orders(level)
    for number, source in sources.items():
        node, group = read.parts[number]
        if (bound := with_lightmap_binding(extras_of(node.json), source, level.scene)) != extras_of(node.json):
            node.json["extras"] = bound
        if source.is_lightmapped:  # the lightmap table goes by name
            node.json["name"] = source.name
        if source.freedom.materials:
            chain = level.kept_lods.get(source)
            if (key := (group, source.mesh, source.materials, source.layout, source.freedom, chain)) not in meshes:
                indices = [appearances[Use(Surface(each), source.layout.names)].materials[None]
                           for each in source.materials]
                primitives = list(_primitives(read.document, group, source, orders.get(number), chain, indices))
                is_same = primitives == node.mesh["primitives"]
                meshes[key] = node.json["mesh"] if is_same else read.document.add("meshes", node.mesh | {
                    "primitives": primitives})
            node.json["mesh"] = meshes[key]


def _primitives(document: Document, group: PrimitiveGroup, source: Source, order: Array | None, chain: Chain | None,
                materials: list[int | None]) -> Iterator[Json]:
    """Yields a kept mesh's primitives. Each keeps its accessors, unless its UVs changed or others merged into it."""
    corners, own = finished(source, source.mesh), source.mesh.corners
    has_new_uvs = source.atlas_tiles or source.layout.unwrapped or source.layout.uvs != source.mesh.uv_names
    order = in_slot_order(corners, order)
    lods = MeshLods([chain] if chain else (), corners.points, corners.corner_points.take(corners.triangles))
    for first, last in pairwise(run_starts(corners.slots.take(order))):
        triangles = order[first:last]
        slot, origins, chosen = corners.slots[triangles[0]], own.slots[triangles], corners.triangles[triangles].ravel()
        primitive = group.primitives[slot] | present(material=materials[slot])
        vertices = group.vertices[chosen]
        if has_new_uvs or (origins != slot).any():
            uvs = [rows(layer, chosen) for layer in corners.uvs]
            used, vertices = FirstUse(len(chosen)).renumber(first_equal_row(origins.repeat(3), vertices, *uvs))
            primitive |= _gathered(document, group.primitives, origins[used // 3], group.vertices[chosen[used]],
                                   [rows(layer, used) for layer in uvs])
        elif (np.diff(triangles) > 0).all() and not chain:
            yield primitive
            continue
        primitive |= {"indices": document.add_indices(vertices, int(vertices.max()) + 1), "mode": TRIANGLES}
        yield lods.extended(document, primitive, triangles, vertices)


def _gathered(document: Document, primitives: list[Json], origins: Array, vertices: Array, uvs: list[Array]) -> Json:
    """Writes new attributes and morph targets for these vertices. `origins` has the primitive of each."""
    numbers = np.unique(origins).tolist()

    def accessors(tables: list[Json], left_out: tuple[str, ...] = ()) -> Json:
        added = {}
        for name in (name for name in tables[0] if not name.startswith(left_out)):
            parts = [document.floats(table[name], vertices[origins == number])
                     for number, table in zip(numbers, tables)]
            values = np.ones((len(vertices), max(part.shape[1] for part in parts)), np.float32)
            for number, part in zip(numbers, parts):
                values[origins == number, :part.shape[1]] = part
            added[name] = document.add_accessor(values.astype(np.uint16) if name.startswith("JOINTS_") else values,
                                                bounded=name == "POSITION")
        return added

    own = [primitives[number] for number in numbers]
    return present(attributes=accessors([each["attributes"] for each in own], ("TEXCOORD_",)) | {
        uv_stream(slot).name: document.add_accessor(flipped_v(layer)) for slot, layer in enumerate(uvs)},
        targets=[accessors(list(tables)) for tables in zip(*(each.get("targets", ()) for each in own))])
