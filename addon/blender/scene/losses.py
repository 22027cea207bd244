"""Warnings for what a scene shows and the files for engines do not hold. Each names the objects."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from bpy.types import Object

from ...model.keys import matches
from ...model.materials import DEFAULT_UV, shading_of
from ...model.meshes import MeshData
from ...model.report import some
from ...settings import Settings
from ..compat import node_tree
from ..materials.images import image_block
from .curves import changing_paths
from .level import SceneLevel
from .relations import NOT_RESHAPING, is_simulated
from .vertex_groups import unspent_groups

ANIMATED, ALL = ("fbx", "glb"), ("fbx", "glb", "obj")
EVERY = (*ALL, "blend")
COMPUTED, REMEDY = "the effect of the", " Bake it to an image."
FOLLOWING = {"UV_PROJECT": "UVs", "UV_WARP": "UVs", "NORMAL_EDIT": "normals", "DATA_TRANSFER": "vertex data"}
TILE_SLACK = 1e-4  # UVs on a tile's border belong to either side
NOT_MESHES = {"CURVES": "hair curves", "POINTCLOUD": "a point cloud", "VOLUME": "a volume", "GPENCIL": "Grease Pencil",
              "GREASEPENCIL": "Grease Pencil"}
CUSTOM_PROPERTY = re.compile(r'\["(.*)"]')

Loss = tuple[str, Sequence[str]]  # what, and from which formats


def losses(read: SceneLevel, formats: Sequence[str], settings: Settings) -> list[str]:
    """Returns a warning for each thing that some of the formats cannot hold, with the objects that have it."""
    if not formats:
        return []
    waived = (*settings.ignore_property, *settings.merge_property)
    verdicts, names = read.verdicts, defaultdict[Loss, list[str]](list)
    for item in (kept := verdicts.kept | verdicts.kept_members):
        if item not in verdicts.unrendered:
            for loss in (*_of_object(item, read.instances.other_types.get(item, "")),
                         *_of_area_light(item, verdicts.moving, settings)):
                names[loss].append(item.name)
    users = defaultdict(list)
    for item in dict.fromkeys(part.item for part in read.instances.parts):
        for loss in _of_modifiers(item, verdicts.moving):
            names[loss].append(item.name)
        for group in unspent_groups(item):
            if not matches(group, waived):
                names[f"the vertex group {group}", ALL if item in kept else EVERY].append(item.name)
    spans_tiles = cache(_spans_tiles)
    for part in read.instances.parts:
        for name in sorted(part.mesh.unread_attributes):
            names[f"the attribute {name}", ALL if part.holder in kept else EVERY].append(part.item.name)
        for name in sorted(part.mesh.inexact_attributes):
            names[f"the exact values above 16,777,216 in the attribute {name}", ("glb",)].append(part.item.name)
        for slot in part.mesh.used_slots if part.holder in kept else ():
            shading = shading_of(read.materials.read(part.materials[slot]))
            if "UDIM" in shading.needs_object and spans_tiles(part.mesh, slot, frozenset(shading.layers)):
                names["all but one UDIM tile on the triangles that span several", ("glb",)].append(part.item.name)
        for material in filter(None, part.used_materials):
            users[material].append(part.item.name)
    for material, items in users.items():
        for loss in _of_material(material, read, settings):
            names[loss] += items
    return [f"Not in {' and '.join(lacking)}: {what} of {some(items)}.{REMEDY * what.startswith(COMPUTED)}"
            for (what, where), items in names.items()
            if (lacking := [name.upper() for name in where if name in formats])]


def _of_modifiers(item: Any, moving: Container[Object]) -> Iterator[Loss]:
    """Clips hold no UVs and no normals of their own, so those stand as in the current frame."""
    for each in item.modifiers if item in moving else ():
        if each.show_viewport and each.type in FOLLOWING:
            others = [getattr(holder, name, None) for holder in (each, *getattr(each, "projectors", ()))
                      for name in ("object", "object_from", "object_to", "target")]
            if any(other and (other.parent != item or changing_paths(other) or other.constraints) for other in others):
                yield f"the changing {FOLLOWING[each.type]} from the modifier {each.name}", ANIMATED


def _spans_tiles(mesh: MeshData, slot: int, layers: frozenset[str]) -> bool:
    triangles = mesh.corners.triangles[mesh.corners.slots == slot]
    for name in {mesh.render_uv if name == DEFAULT_UV else name for name in layers}.intersection(mesh.uv_names):
        uvs = mesh.corners.uvs[mesh.uv_names.index(name)][triangles]
        if (np.floor(uvs.min(axis=1) + TILE_SLACK) < np.floor(uvs.max(axis=1) - TILE_SLACK)).any():
            return True
    return False


def _of_object(item: Any, also_shown: str) -> Iterator[Loss]:
    if kind := NOT_MESHES.get(item.type) or NOT_MESHES.get(also_shown):
        yield f"what is no mesh ({kind})", ALL
    if any(system.settings.render_type == "PATH" for system in item.particle_systems):
        yield "the hair", ALL
    paths = changing_paths(item)
    for each in item.modifiers:
        if each.type in NOT_RESHAPING and any(path.startswith(each.path_from_id()) for path in paths):
            yield f"the animation of the modifier {each.name}", ANIMATED
    for path in sorted(paths):
        if found := CUSTOM_PROPERTY.fullmatch(path):
            yield f"the animation of the property {found[1]}", ANIMATED
    for path in sorted(changing_paths(item.data)) if item.type in ("LIGHT", "CAMERA") else ():
        yield f"the animated {path}", ("glb",) if path in ("lens", "dof.focus_distance") else ANIMATED
    if is_simulated(item):
        yield "the simulated motion", ("glb",)
    if item.type == "ARMATURE" and any(bone.use_deform and bone.bbone_segments > 1 for bone in item.data.bones):
        yield "the bending within the bendy bones", ANIMATED
    yield from _of_skin(item)


def _of_area_light(item: Any, moving: Container[Object], settings: Settings) -> Iterator[Loss]:
    """A bake holds its light, as it falls in the current frame."""
    if item.type == "LIGHT" and item.data.type == "AREA":
        if not settings.bake_lightmaps:
            yield "the area light", ("glb",)
        elif item in moving:
            yield "the motion of the baked area light", ("glb",)


def _of_skin(item: Object) -> Iterator[Loss]:
    skins = [each for each in item.modifiers if each.type == "ARMATURE" and each.show_viewport and each.object]
    if skins and item.type != "MESH":
        yield "the armature's deformation", ANIMATED
    for option, what in (("use_bone_envelopes", "the deformation by bone envelopes"),
                         ("use_deform_preserve_volume", "Preserve Volume in the skin"),
                         ("vertex_group", "the vertex group that limits the skin")):
        if any(getattr(each, option) for each in skins):
            yield what, ANIMATED


def _of_material(material: Any, read: SceneLevel, settings: Settings) -> Iterator[Loss]:
    if changing_paths(material) or changing_paths(node_tree(material)):
        yield f"the animation of the material {material.name}", ANIMATED
    shading = shading_of(read.materials.read(material))
    for image in sorted(map(image_block, shading.images), key=lambda each: each.name):
        if image.source == "TILED" and len(image.tiles) > 1:
            yield f"all but the first tile of the image {image.name}", ("fbx", "obj")
        elif image.source in ("SEQUENCE", "MOVIE"):
            yield f"all but one frame of the image {image.name}", ALL
    if shading.needs_object and "UDIM" not in shading.needs_object and "no vector input" not in shading.needs_object:
        yield f"the use of {shading.needs_object.partition(',')[0]} in the material {material.name}", ALL
    if shading.computed and not (shading.needs_object and "coordinates" in shading.computed):
        yield f"{COMPUTED} {shading.computed} in the material {material.name}", ALL
    elif shading.adjusted and settings.materials != "atlas":
        yield f"{COMPUTED} {shading.adjusted} in the material {material.name}", ALL
