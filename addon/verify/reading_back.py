"""Opens an exported file that is still staged, as it will be found once it is in place."""

import os
import shutil
from pathlib import Path

import bpy

from ..blender.loading import load
from ..formats.gltf.animations import VISIBILITY
from ..formats.gltf.document import Document
from ..formats.gltf.instances import instances_as_children
from ..formats.gltf.loading import load_gltf
from ..formats.gltf.nodes import drop_custom_attributes, scene_nodes
from ..outputs import Outputs
from .gltf.file import GltfFile, without


def open_staged(path: Path, outputs: Outputs, scratch: Path, metres_per_unit: float, *,
                as_shipped: bool = False) -> None:
    """Opens the file. Unless `as_shipped` is set, it is not compressed, and each LOD group is its full mesh."""
    file_of = outputs.staged if as_shipped else outputs.exact
    opened = file_of(path)
    if path.suffix in (".fbx", ".obj"):  # their importers look for other files by name
        for written in outputs.paths:
            copy = scratch / "files" / os.path.relpath(written, outputs.root)
            if written == path or written.suffix not in (".blend", ".fbx", ".glb", ".obj"):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file_of(written), copy)
        opened = scratch / "files" / os.path.relpath(path, outputs.root)
    elif path.suffix == ".glb":
        _for_importer(load_gltf(opened)).write(opened := scratch / path.name)
    load(opened)
    if path.suffix == ".fbx" and metres_per_unit != 1:  # the one format that carries the scene's unit
        _scale_scene(1 / metres_per_unit)
    staged = {os.path.realpath(written): outputs.staged(written) for written in outputs.paths}
    for image in bpy.data.images:
        if not image.library and (file := staged.get(os.path.realpath(bpy.path.abspath(image.filepath)))):
            image.filepath = str(file)


def _for_importer(document: Document) -> Document:
    """Adapts a document to Blender's importer.

    It would show hidden nodes, divide by a rig's scale of zero, and give GPU instances no properties.
    """
    for each in (each for each in scene_nodes(document.json) if each.instance_attributes and each.mesh):
        instances_as_children(document, each)
    file = GltfFile(document)
    hidden = [index for index, node in enumerate(file.nodes)
              if node.get("extensions", {}).get(VISIBILITY, {}).get("visible") is False]
    for index in file.below(hidden):
        file.nodes[index] = without(file.nodes[index], "mesh", "skin", "weights")
    for clip in document.json.get("animations", ()):
        clip["channels"] = [each for each in clip["channels"]
                            if each["target"]["path"] != "weights" or "mesh" in file.nodes[each["target"]["node"]]]
    for node in (node for node in file.nodes if "scale" in node):
        node["scale"] = [value or 1e-9 for value in node["scale"]]
    drop_custom_attributes(document.json)
    return document


def _scale_scene(factor: float) -> None:
    root = bpy.data.objects.new("Unit", None)
    root.scale = (factor,) * 3
    for item in bpy.context.scene.objects:
        if not item.parent:
            item.parent = root
    bpy.context.scene.collection.objects.link(root)
