"""Writes a level as a .blend file: the result scene alone, with what it needs."""

from collections import defaultdict
from functools import cache
from typing import Any

import bpy
from bpy.types import ID, Scene

from ...outputs import Outputs
from ..materials.images import image_block
from ..materials.lightmap_images import carry_lightmaps
from ..properties import attached
from ..scene.level import SceneResult
from ..temporary import Changes
from .blend_file import open_on_scene
from .file_scene import FileScene
from .textures import TextureFiles


def write_blend(read: SceneResult, textures: TextureFiles, outputs: Outputs) -> None:
    path, verdicts = outputs.stage(outputs.path(".blend")), read.verdicts
    with Changes() as changes:
        result = FileScene(read, changes)
        for item in verdicts.kept | verdicts.kept_members:
            for name, value in attached(verdicts.implied_properties(item)).items():
                changes.add_property(item, name, value)
        result.complete_remainders()
        carry_lightmaps(result.scene,
                        {index: image_block(each) for index, each in read.level.scene.unwired_lightmaps().items()})
        _limit_physics(result)
        _make_materials_local(result)
        result.claim_names()
        _name_material_copies(result)
        result.scene.view_layers[0].update()
        needed = _needed_by(result.scene)
        on_disk = [image for image in bpy.data.images if image in needed
                   and image.source != "GENERATED" and not image.packed_file and not image.library]
        textures.redirect(on_disk, result.changes)
        for override in filter(None, (block.override_library for block in needed)):
            result.changes.set(override, "is_in_hierarchy", False)  # without its root, it would open with errors
        for library in bpy.data.libraries:  # `path_remap` takes relative ones for relative to the output
            result.changes.set(library, "filepath", bpy.path.abspath(library.filepath))
        bpy.data.libraries.write(str(path), {result.scene}, path_remap="RELATIVE_ALL")
        open_on_scene(path, result.scene.name)


def _limit_physics(result: FileScene) -> None:
    """Limits the rigid body world to the scene's objects, or it would bring merged and excluded ones into the file."""
    world, present = result.scene.rigidbody_world, set(result.scene.objects)
    if world and world.collection and not present.issuperset(world.collection.all_objects):
        bodies = result.generated.add(bpy.data.collections.new("Bodies"), world.collection.name)
        for item in filter(present.__contains__, world.collection.all_objects):
            bodies.objects.link(item)
        world.collection = bodies


def _make_materials_local(result: FileScene) -> None:
    """Gives batches local copies of linked materials, so that what was merged needs no library."""
    @cache
    def local(block: Any) -> Any:
        pointers = [(node, name) for node in _nodes_of(block) for name in ("image", "node_tree")
                    if (inner := getattr(node, name, None)) and local(inner) != inner]
        if not block.library and not pointers:
            return block
        copy = result.generated.add(block.copy(), block.name if block.library else "")
        if block.id_type == "IMAGE":
            copy.filepath_raw = bpy.path.abspath(block.filepath, library=block.library)
        for node, name in pointers:
            setattr(_nodes_of(copy)[node.name], name, local(getattr(node, name)))
        return copy

    for item in result.batches:
        for slot, material in enumerate(item.data.materials):
            if material and not material.is_missing and local(material) != material:
                item.data.materials[slot] = local(material)


def _nodes_of(block: Any) -> Any:
    return getattr(getattr(block, "node_tree", block), "nodes", ())


def _needed_by(scene: Scene) -> set[ID]:
    """Returns every data-block that the file will hold, also the world's images and those in unlinked nodes."""
    if not bpy.data.images and not bpy.data.libraries:
        return set()
    users: dict[Any, set[Any]] = bpy.data.user_map()
    uses = defaultdict(list)
    for block, its_users in users.items():
        for user in its_users:
            uses[user].append(block)
    needed, pending = {scene}, [scene]
    while pending:
        found = [block for block in uses[pending.pop()] if block not in needed]
        needed.update(found)
        pending += found
    return needed


def _name_material_copies(result: FileScene) -> None:
    """Gives a material's copy the name of its original, if the original is not in the file."""
    materials, level = result.read.materials, result.read.contents
    in_file = {material for source in level.sources if not source.merges for material in source.materials}
    in_file |= {surface.material for surface in level.surfaces if not surface.renames
                and not surface.shading.needless_alpha} | {None}
    for surface in level.surfaces:
        if surface.material not in in_file:
            result.changes.claim_name(materials.showing(surface), surface.name)
            in_file.add(surface.material)
