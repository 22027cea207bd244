"""Builds the result scene of an open session, `<scene> (Drawless)`, which each run replaces."""

import json
import secrets
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import ID, Collection, Object, Scene

from ...model.keys import LIGHTMAP, TILE, WHOLE_TILE
from ..materials.images import image_block
from ..membership import view_layer_of, with_backgrounds
from ..properties import plain
from ..result_record import (
    BATCHES,
    HELD,
    LIGHTMAPS,
    MADE,
    NAME,
    RECORD,
    REPORT,
    RESULT_SUFFIX,
    RUN,
    SET_ASIDE,
    SHARED,
    SOURCE,
    TILES,
    UNWRAPPED,
    claimants,
    listed,
    result_of,
)
from ..scene.level import SceneResult
from ..scene_copies import emptied_copy
from .assembling import Assembly, stand_in_name
from .edits import reshaped_batches, stamp

SET_ASIDE_NAME = "Edited Batches"
HELD_KINDS = ("Excluded", "Outside the scope")
INHERITED = "inherited"  # in the record: the names of the markers and properties that came from the source


def build_scene(read: SceneResult) -> Scene:
    """Builds the result scene, which takes over the level's data-blocks and has the report in its record.

    It replaces the earlier result, and carries over what the user added to that.
    """
    earlier = result_of(read.scene)
    scene = read.generated.add(emptied_copy(read.scene))
    assembly = Assembly(read, scene, read.generated)
    assembly.add_kept()
    batches = assembly.add_batches(read.level.batches)
    _hide_as_in_source(read, scene)
    del read.generated.names[scene]
    made, read.generated.names = read.generated.names, {}
    scene[RECORD] = {
        SOURCE: read.scene, RUN: secrets.token_hex(8), MADE: list(made), BATCHES: batches,
        SHARED: [*read.verdicts.kept, *read.verdicts.bodies], **_lightmap_entries(read),
        HELD: [item for item, reason in read.verdicts.kept.items() if reason.kind in HELD_KINDS],
        INHERITED: json.dumps([*scene.keys(), *(marker.name for marker in scene.timeline_markers)])}
    edited = False
    if earlier:
        read = read.at_stage(read.level.warned(*_carry_over_objects(earlier, scene)))
        edited = _carry_over_settings(earlier, scene, read.scene)
        _remove(earlier, scene)
    scene.name = read.scene.name + RESULT_SUFFIX
    for block, name in (made | {empty: stand_in_name(item) for item, empty in assembly.stand_ins.items()}).items():
        if name and block.name != name:
            block.name = name  # the earlier result held it
    scene[RECORD].update({NAME: scene.name, REPORT: json.dumps(read.report)})
    stamp(scene, edited=edited)
    return scene


def _lightmap_entries(read: SceneResult) -> dict[str, Any]:
    """Returns the entries of the record that keep an export of the edited result bound to its lightmaps."""
    images = read.level.scene.unwired_lightmaps()
    lit = [(part, each)
           for part, each in (read.parts if images else ()) if not each.merges and each.lightmap_index in images]
    return {LIGHTMAPS: {str(index): image_block(image) for index, image in images.items()},
            TILES: [{"object": part.item, LIGHTMAP: source.lightmap_index, TILE: source.tile or WHOLE_TILE}
                    for part, source in lit if not source.instancers and not source.layout.unwrapped],
            UNWRAPPED: [part.item for part, source in lit if source.layout.unwrapped]}


def _hide_as_in_source(read: SceneResult, scene: Scene) -> None:
    sources = with_backgrounds(view_layer_of(read.scene))
    layer = scene.view_layers[sources[0].name]
    hidden = [item for item in read.verdicts.kept if not any(item.visible_get(view_layer=each) for each in sources)]
    if hidden:
        layer.update()
    for item in hidden:
        item.hide_set(True, view_layer=layer)


def _carry_over_objects(earlier: Scene, scene: Scene) -> Iterator[str]:
    """Links the objects and collections that the user added to the earlier result. Yields warnings."""
    made = set(listed(earlier, MADE))
    ours = made.union(listed(earlier, SHARED))
    collections = [earlier.collection, *made.intersection(earlier.collection.children_recursive)]
    root = scene.collection
    for child in dict.fromkeys(child for each in collections for child in each.children if child not in made):
        root.children.link(child)
    present = set(scene.objects)
    for item in dict.fromkeys(item for each in collections for item in each.objects):
        if item not in ours and item not in present:
            root.objects.link(item)
    _exclude_as_before(earlier, scene, made)
    scene[RECORD][SET_ASIDE] = listed(earlier, SET_ASIDE)
    if reshaped := reshaped_batches(earlier):
        _set_aside(reshaped, earlier, scene)
        yield (f"{len(reshaped):,} of the earlier batches had been edited. They are in the collection "
               f"{SET_ASIDE_NAME}, hidden and not exported.")


def _carry_over_settings(earlier: Scene, scene: Scene, source: Scene) -> bool:
    """Copies the user's properties, markers, camera and background. Returns whether they count as an edit."""
    inherited = set(json.loads(earlier[RECORD][INHERITED]))
    properties = {name: plain(value) for name, value in earlier.items()
                  if name not in inherited and name not in scene and not name.startswith("drawless")}
    markers = [marker for marker in earlier.timeline_markers if marker.name not in inherited]
    has_camera = earlier.camera and earlier.camera.name in scene.objects and earlier.camera.name not in source.objects
    for name, value in properties.items():
        scene[name] = value
    for marker in markers:
        scene.timeline_markers.new(marker.name, frame=marker.frame).camera = marker.camera
    if has_camera:
        scene.camera = earlier.camera
    if earlier.background_set not in [layer.id_data for layer in with_backgrounds(view_layer_of(source))]:
        scene.background_set = earlier.background_set
    return bool(markers or has_camera or any(not isinstance(value, dict) for value in properties.values()))


def _exclude_as_before(earlier: Scene, scene: Scene, made: set[ID]) -> None:
    def layers(layer: Any) -> dict[Collection, Any]:
        return {key: value for child in layer.children
                for key, value in ({child.collection: child} | layers(child)).items()}

    for view_layer in scene.view_layers:
        before = layers(earlier.view_layers.get(view_layer.name, earlier.view_layers[0]).layer_collection)
        for collection, layer in layers(view_layer.layer_collection).items():
            if collection in before and collection not in made:
                for name in ("exclude", "hide_viewport", "holdout", "indirect_only"):
                    setattr(layer, name, getattr(before[collection], name))


def _set_aside(batches: list[Object], earlier: Scene, scene: Scene) -> None:
    """Moves edited batches to a hidden collection. The new batches cannot take the edits, which must not be lost."""
    collection = next((each for each in listed(scene, SET_ASIDE) if each in scene.collection.children_recursive), None)
    if collection is None:
        collection = bpy.data.collections.new(SET_ASIDE_NAME)
        collection.hide_render = collection.hide_viewport = True
        scene.collection.children.link(collection)
        scene[RECORD][SET_ASIDE] = [collection]
    for batch in batches:
        for holder in batch.users_collection:
            if holder in earlier.collection.children_recursive:
                holder.objects.unlink(batch)
        collection.objects.link(batch)
        batch.name = batch.data.name = f"Edited {batch.name}"
    earlier[RECORD][MADE] = [block for block in listed(earlier, MADE) if block not in batches]


def _remove(earlier: Scene, scene: Scene) -> None:
    for window in bpy.context.window_manager.windows:
        if window.scene == earlier:
            window.scene = scene
    obsolete, shared = set(listed(earlier, MADE)), listed(earlier, SHARED)
    bpy.data.scenes.remove(earlier)
    for copy in claimants(scene[RECORD][SOURCE]):
        if copy != scene:
            del copy[RECORD]
    for other in bpy.data.scenes:
        if other != scene:  # the user linked it into another scene, or copied the result
            obsolete.difference_update(other.objects, other.collection.children_recursive)
    for item in scene.objects:
        if item.parent in obsolete:
            world = item.parent.matrix_basis @ item.matrix_parent_inverse @ item.matrix_basis
            item.parent = None
            item.matrix_basis = world
    bpy.data.batch_remove([*_unused(obsolete), *(item for item in shared if not item.users)])


def _unused(obsolete: set[ID]) -> set[ID]:
    """Leaves out what is still in use: the user may have given a batch's mesh or material to an object of their own."""
    users: dict[Any, set[Any]] = bpy.data.user_map(subset=list(obsolete))

    def is_used(block: ID) -> bool:
        return not isinstance(block, Object) and any(
            user not in obsolete and not isinstance(user, Scene | Collection) for user in users[block])

    while used := set(filter(is_used, obsolete)):
        obsolete = obsolete - used
    return obsolete
