"""Reads a glTF document's default scene as a level. All that does not merge stays in the document as it came."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain

import numpy as np

from ...core.arrays import Array, starts_of
from ...core.mesh.placing import fold_tiles
from ...core.mesh.streams import Stream, colour_stream, is_layer
from ...core.mesh.transforms import camera_axes, is_scaled, is_solid, is_turned
from ...model.assembly import assemble
from ...model.engine_names import has_own_detail, is_stand_in
from ...model.keeping import HANDS_OFF, Reason, ShownMesh, as_ancestor, may_reorder
from ...model.keys import WHOLE_TILE, KeyMaker, UnreadableValue
from ...model.limits import check_counts
from ...model.materials import Alpha, MaterialData, shading_of
from ...model.repeats import repeated_blended, repeated_meshes
from ...model.report import some
from ...model.scene import Scene
from ...model.sources import Freedom, Source
from ...settings import Settings
from ...settings.engines import Support
from ...settings.option import no_such_camera
from ..fbx.lod_groups import is_lod_group
from ..names import distinct_names
from .animations import FROM_Y_UP
from .document import Document, extras_of
from .materials import GltfMaterials
from .motions import read_motions
from .nodes import (
    INSTANCE_TILE,
    INSTANCE_TRANSFORM,
    GltfNode,
    GltfRules,
    default_scene,
    instance_count,
    lamps,
    mesh_extensions,
    placements,
    scene_nodes,
    suns,
)
from .primitives import INSTANCE_COLOUR, PrimitiveGroup, in_model, read_groups, stream_of, triangle_count
from .pruning import Pins
from .references import LIGHTS
from .walking import with_walk_inputs


@dataclass(frozen=True)
class GltfScene:
    """A level, with the document behind it."""

    scene: Scene
    document: Document
    pins: Pins
    materials: GltfMaterials
    nodes: list[GltfNode]
    kept: Container[GltfNode]
    parts: list[tuple[GltfNode, PrimitiveGroup]]  # for each of the level's sources


def read_gltf(document: Document, settings: Settings) -> GltfScene:
    """Reads the default scene. The caller adds the lightmap images, and the camera regions that objects define."""
    content, keys = document.json, KeyMaker(settings.ignore_property)
    nodes, pins = scene_nodes(content), Pins(content)
    materials, rules = GltfMaterials(document, pins, keys), GltfRules(content, nodes, pins, keys, settings)
    drawn = [node for node in nodes if node.mesh and node.name not in settings.cull_region]
    _check_size(document, drawn, settings.max_realized_triangles)
    by_index = {node.index: node for node in nodes}
    matrices = {node: placements(document, node, by_index) for node in drawn}
    groups = _groups(document, drawn, keys, settings)

    @cache
    def slots(group: PrimitiveGroup, is_tinted: bool) -> tuple[MaterialData | None, ...]:
        return tuple(materials.read(each.get("material"), is_tinted or "COLOR_0" in each["attributes"])
                     for each in group.primitives)

    sources, unreadable = {}, {}
    for node in drawn:
        try:
            key, tile = keys.key_and_tile(rules.own_properties(node), {}, {})
        except UnreadableValue as error:
            key, tile, unreadable[node] = None, None, Reason("Unreadable value", str(error))
        sources[node] = [Source(node.name, (), group.mesh, slots(group, INSTANCE_COLOUR in node.instance_attributes),
                                key and replace(key, mesh=group.traits), tile=tile,
                                varies=bool(node.instance_attributes.keys() - INSTANCE_TRANSFORM))
                         for group in groups[node]]
    kept = _judge(nodes, sources, matrices, unreadable, rules)
    parts = [(node, group) for node in drawn for group in groups[node]]
    names = distinct_names([node.name for node in drawn if node in kept])
    motions = cache(partial(read_motions, document))
    for node, name in zip((node for node in drawn if node in kept), names):
        sources[node] = [_as_kept(replace(source, name=name), node, groups[node], kept[node], rules, pins, motions)
                         for source in sources[node]]
    counts = np.array([len(matrices[node]) for node, _ in parts], int)
    scene = assemble(default_scene(content).get("name", "Scene"),
                     [source for node in drawn for source in sources[node]],
                     np.arange(len(parts)).repeat(counts),
                     np.concatenate([np.empty((0, 4, 4)), *(matrices[node] for node, _ in parts)]), settings)
    _add_instance_values(scene, document, parts, matrices)
    elsewhere = {node.get("name", "") for index, node in enumerate(content.get("nodes", ())) if index not in by_index}
    viewpoint, axes = _viewpoint(nodes, settings)
    scene = replace(scene, viewpoint=viewpoint, camera_axes=axes, lamps=tuple(lamps(content, nodes)),
                    suns=tuple(suns(content, nodes)),
                    has_shadows=any(LIGHTS in node.json.get("extensions", ()) for node in nodes),
                    taken_names=frozenset(node.name for node in kept) | elsewhere)
    if settings.walks:
        scene = with_walk_inputs(scene, document, nodes, groups, settings)
    faults = [f"{node.name} {fault}." for node, group in parts if node not in kept for fault in group.mesh.faults]
    scene = scene.reporting({
        "kept": [{"name": node.name, "kind": reason.kind, "reason": reason.text} for node, reason in kept.items()
                 if node.mesh or node.index not in rules.joints],
        "not_rendered": [node.name for node in nodes if node.mesh and node not in matrices],
    }).warned(*document.warnings, *rules.unmatched_patterns(nodes), *faults, *_uncarried(pins, kept, settings))
    return GltfScene(scene, document, pins, materials, nodes, kept, parts)


def _uncarried(pins: Pins, kept: Iterable[GltfNode], settings: Settings) -> Iterator[str]:
    for uri, extension in pins.files.items():
        yield f"The extension {extension} names the file {uri}. Copy it beside the output."
    if settings.target.support("gpu instancing") == Support.REFUSED and (
            names := [node.name for node in kept if INSTANCE_COLOUR in node.instance_attributes]):
        yield (f"{settings.target.title} does not show the colours of the instances of {some(names)}. "
               "They are in their extras.")


def _check_size(document: Document, nodes: list[GltfNode], limit: int) -> None:
    sizes = {id(node.mesh): node.mesh for node in nodes}
    triangles = {key: sum(triangle_count(document.json, each) for each in mesh["primitives"])
                 for key, mesh in sizes.items()}
    counts = [(times := float(instance_count(document, node)), times * triangles[id(node.mesh)]) for node in nodes]
    check_counts(np.reshape(counts, (-1, 2)), nodes, limit)


def _groups(document: Document, nodes: list[GltfNode], keys: KeyMaker,
            settings: Settings) -> dict[GltfNode, list[PrimitiveGroup]]:
    """Reads each node's primitive groups. Nodes that share a mesh share them, unless their instances add streams."""
    @cache
    def read(index: int, more: tuple[Stream, ...]) -> list[PrimitiveGroup]:
        return read_groups(document, document.json["meshes"][index], keys, more, by_corner=settings.bake_lightmaps,
                           needs_normals=settings.bake_lightmaps or settings.formats != ("glb",))

    return {node: read(node.json["mesh"], tuple(_instance_streams(document, node))) for node in nodes}


def _instance_streams(document: Document, node: GltfNode) -> dict[Stream, int]:
    """Maps each per-instance stream to its accessor. Merging gives every vertex its instance's value."""
    return {colour_stream(0) if name == INSTANCE_COLOUR else stream_of(document, name, accessor): accessor
            for name, accessor in node.instance_attributes.items() if name not in (*INSTANCE_TRANSFORM, INSTANCE_TILE)}


def _add_instance_values(scene: Scene, document: Document, parts: list[tuple[GltfNode, PrimitiveGroup]],
                         matrices: dict[GltfNode, Array]) -> None:
    starts, world = scene.placement_sources.searchsorted(np.arange(len(parts) + 1)), scene.world
    tiles = np.tile(WHOLE_TILE, (len(scene.placement_sources), 1))
    for number, (node, group) in (each for each in enumerate(parts) if each[1][0].instance_attributes):
        vertices = world.vertex_starts[starts[number]:starts[number + 1] + 1]
        placed = np.flatnonzero(np.isfinite(matrices[node]).all(axis=(1, 2)))
        if (accessor := node.instance_attributes.get(INSTANCE_TILE)) is not None:
            tiles[starts[number]:starts[number + 1]] = np.resize(document.floats(accessor, placed), (len(placed), 4))
        for stream, accessor in _instance_streams(document, node).items():
            values = in_model(stream, document.floats(accessor, placed))
            values, target = np.nan_to_num(values).repeat(np.diff(vertices), axis=0), slice(vertices[0], vertices[-1])
            if is_layer(stream):
                world.streams[stream][target] *= values
            elif stream not in group.traits.streams:
                world.streams[stream][target] = values
    fold_tiles(world, tiles)


def _judge(nodes: list[GltfNode], sources: dict[GltfNode, list[Source]], matrices: dict[GltfNode, Array],
           unreadable: dict[GltfNode, Reason], rules: GltfRules) -> dict[GltfNode, Reason]:
    """Returns the nodes that are kept, each with the reason."""
    every = np.concatenate([np.empty((0, 4, 4)), *matrices.values()])
    firsts = starts_of(np.array(list(map(len, matrices.values())), int))[:-1]
    scaled, solid, turned = (dict(zip(matrices, np.logical_or.reduceat(test(every), firsts).tolist()))
                             for test in (is_scaled, is_solid, is_turned))
    repeats = repeated_meshes(((each.mesh, each.mesh, matrices[node]) for node in sources for each in sources[node]),
                              rules.settings)
    blended = repeated_blended(((each.mesh, each.used_materials, len(matrices[node]))
                                for node in sources for each in sources[node]), rules.settings)

    def blended_repeats(node: GltfNode, source: Source) -> int:
        """The file's own GPU instances are one draw call, and their blended faces would become one each."""
        times = len(matrices[node])
        is_one_draw = times > 1 and not rules.settings.merge_transparent and any(
            shading_of(each).alpha == Alpha.BLENDED for each in source.used_materials)
        return times if is_one_draw else blended.get(source.mesh, 0)

    def of_contents(node: GltfNode) -> Reason | None:
        if node not in sources:
            return None if node.mesh else rules.of_empty(node, "children" in node.json)
        shown = [ShownMesh(each.mesh, each.used_materials, scaled[node], solid[node], repeats.get(each.mesh, 0),
                           turned[node], blended_repeats(node, each)) for each in sources[node]]
        return rules.decide(node, chain(*map(rules.of_mesh, shown), rules.of_meshes(shown)))

    kept = {node: reason
            for node in nodes if (reason := rules.of_object(node) or unreadable.get(node) or of_contents(node))}
    below: dict[GltfNode, GltfNode] = {}
    for node in reversed(nodes):
        if node.parent and (node in kept or node in below):
            below[node.parent] = node if node in kept else below[node]
    return {node: kept.get(node) or as_ancestor(below[node]) for node in nodes
            if node in kept or (node in below and not node.mesh)}


def _as_kept(source: Source, node: GltfNode, groups: list[PrimitiveGroup], reason: Reason, rules: GltfRules,
             pins: Pins, motions_of: Callable[[PrimitiveGroup], Array | None]) -> Source:
    """Marks a source as kept, and decides what steps may change in it.

    A mesh that an extension describes is left alone, since the extension may refer to its vertices or primitives.
    """
    primitives = node.mesh["primitives"]
    is_pointed_at = node.json["mesh"] in pins.pointed["meshes"]
    is_plain = not (is_pointed_at or mesh_extensions(node.mesh) or source.mesh.faults) and (
        len(groups[0].primitives) == len(primitives))
    is_even = len({(frozenset(each["attributes"]), *map(frozenset, each.get("targets", ())))
                   for each in primitives}) == 1
    blocks_light = not rules.moves(node) and not is_stand_in(node.name)
    tile = blocks_light and is_plain and not node.instance_attributes
    lods = rules.settings.lods and is_plain and reason.kind not in HANDS_OFF and not has_own_detail(
        node, lambda each: is_lod_group(extras_of(each.json)) or "MSFT_lod" in each.json.get("extensions", ()))
    source = replace(source, kept_as=reason.kind, kept_by=reason.properties)
    return replace(source, merges=False, blocks_light=blocks_light, freedom=Freedom(
        is_plain and may_reorder(source.mesh, reason), is_plain, is_plain and is_even and reason.kind not in HANDS_OFF,
        tile, tile, lods), motions=motions_of(groups[0]) if lods else None)


def _viewpoint(nodes: list[GltfNode], settings: Settings) -> tuple[Array | None, Array | None]:
    """Returns the viewpoint and its camera's axes, or None for either. glTF has no active camera to fall back on."""
    named = next((node for node in nodes if node.name == settings.camera), None)
    if settings.camera and not named:
        raise no_such_camera(settings.camera, [node.name for node in nodes if not node.mesh])
    if settings.viewpoint is not None:
        return np.array(settings.viewpoint, float), None
    if not named:
        return None, None
    # Exporters may put the camera itself on a child of the node that bears its name.
    camera = next((node for node in nodes if "camera" in node.json and named in (node, node.parent)), None)
    return named.world[:3, 3], camera_axes(camera.world @ FROM_Y_UP) if camera else None
