"""Translates materials, lights and cameras with Blender's FBX exporter, which also writes the file's header."""

from collections import defaultdict
from pathlib import PureWindowsPath

import bpy
import numpy as np

from ...core.mesh.transforms import Y_UP
from ...formats.fbx import FbxTranslation
from ...formats.fbx.file import FbxFile, Record, decode_array, decode_text, encode_value
from ...formats.fbx.objects import ends_of, id_of, remove_objects
from ...model.keys import Reference
from ...model.layers import LayerNames
from ...model.materials import MaterialData, shading_of
from ...settings import Settings
from ..materials.images import image_block
from ..materials.library import Materials
from ..properties import attached
from ..temporary import Changes
from .proxies import ProxyScene
from .textures import TextureFiles

# In both, a mesh's numbers are metres. Unity and Godot go by the file's unit, and Unreal takes any file for
# centimetres unless told otherwise, so there objects are scaled by 100.
USUAL_OPTIONS = {"apply_scale_options": "FBX_SCALE_ALL"}
UNREAL_OPTIONS = {"apply_scale_options": "FBX_SCALE_NONE", "axis_up": "Z", "axis_forward": "Y"}
TRANSFORM_ROWS = ("Lcl ", "DefaultAttributeIndex", "InheritType")


def metres_per_unit(scene: bpy.types.Scene) -> float:
    return 1.0 if scene.unit_settings.system == "NONE" else float(scene.unit_settings.scale_length)


def translate_for_fbx(library: Materials, settings: Settings, textures: TextureFiles,
                      materials: list[MaterialData | None], data: list[Reference]) -> FbxTranslation:
    with Changes() as changes:
        scene = ProxyScene(library, changes)
        of_slots = [image_block(image) for each in materials for image in shading_of(each).images]
        paths = textures.redirect(dict.fromkeys([*textures.images, *of_slots]), changes)
        if materials:
            scene.add_mesh(list(map(scene.block_or_default, materials)), LayerNames())
        holders = {scene.add(attached(reference)): reference for reference in data}
        file = FbxFile(scene.export(
            bpy.ops.export_scene.fbx, ".fbx", use_custom_props=True, path_mode="STRIP", bake_anim=False,
            **(UNREAL_OPTIONS if settings.target.native_fbx else USUAL_OPTIONS)).read_bytes())
    centimetres = 100 * metres_per_unit(library.scene)
    axes = np.diag([*[centimetres] * 3, 1]) if settings.target.native_fbx else Y_UP
    translation = FbxTranslation(file, axes, {}, {})
    objects, links = file.root.one(b"Objects"), file.root.one(b"Connections")
    records, parts = {id_of(record): record for record in objects.children}, defaultdict(list)
    for link in links.children:
        part, whole = ends_of(link)
        parts[whole].append(records[part])
    for model in objects.all(b"Model"):
        own = parts[id_of(model)]
        if reference := holders.get(decode_text(model.values()[1])):
            rows = model.one(b"Properties70").children
            translation.attributes[reference] = id_of(own[0]), [
                row for row in rows if not decode_text(row.values()[0]).startswith(TRANSFORM_ROWS)]
        else:  # the proxy has a triangle for each material, and so tells how the exporter numbered them
            numbered = [id_of(part) for part in own if part.name == b"Material"]
            slots = decode_array(objects.one(b"Geometry").one(b"LayerElementMaterial").one(b"Materials").encoded)
            translation.materials = {material: numbered[slot] for material, slot in zip(materials, slots, strict=True)}
    remove_objects(file, {id_of(record) for record in objects.children if record.name in (b"Model", b"Geometry")})
    _point_at_textures(objects, paths)
    return translation


def _point_at_textures(objects: Record, paths: dict[str, str]) -> None:
    """Makes every texture's path relative to the file, so that the folder can move."""
    for texture in (*objects.all(b"Texture"), *objects.all(b"Video")):
        name = PureWindowsPath(decode_text(texture.one(b"RelativeFilename").encoded)).name
        path = encode_value(paths.get(name, name))
        for record in texture.walk():
            if record.name.lower() in (b"filename", b"relativefilename"):
                record.encoded = path
            elif record.name == b"P" and decode_text(record.values()[0]) == "Path":
                record.encoded = b"".join([*record.values()[:-1], path])
