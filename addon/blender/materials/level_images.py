"""Reads the images of Blender's materials into the model, for formats that keep them as files, and for analyzing."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Image, Material

from ...core.texture.sampling import Sampler
from ...core.texture.shading import Factors, Slot
from ...formats.images import level_image
from ...model.images import ImageUse, LevelImage, Role
from ...model.materials import ImageData
from ...model.scene import Scene
from .images import image_block, is_painted, loaded_briefly, pixels_of, stored_bytes
from .library import Materials
from .node_graph import Feed, NodeGraph

SLOTS: dict[str, Slot] = {"Base Color": "base", "Alpha": "base", "Emission Color": "emission", "Normal": "normal",
                          "Roughness": "roughness", "Metallic": "metalness"}


def images_of(scene: Scene, materials: Materials, with_painted: bool = False) -> list[LevelImage]:
    """Returns the images of a scene's surfaces. Painted ones get their bytes only `with_painted`, which is slow."""
    uses = defaultdict[ImageData, list[ImageUse]](list)
    for material in dict.fromkeys(surface.material for surface in scene.surfaces if surface.shading.images):
        assert material
        found = dict(_slots(materials.block(material)))
        factors = Factors(emission=(float(any(slot == "emission" for slot, _ in found.values())),) * 3,
                          metalness=float(any(slot == "metalness" for slot, _ in found.values())))
        for image in sorted(material.shading.images, key=lambda each: (each.name, each.library or "")):
            slot, sampler = found.get(block := image_block(image), ("other", Sampler()))
            role: Role = "normal" if slot == "normal" else "data" if block.colorspace_settings.is_data else "colour"
            # Alpha always counts, since a material that is set up in the engine may read it.
            uses[image].append(ImageUse(material.name, role, True, slot, factors, sampler))
    lightmaps = {each.image for each in scene.lightmaps.values()}
    return [read_level_image(number, image, tuple(used), with_painted)
            for number, (image, used) in enumerate(uses.items()) if not image.fault and image not in lightmaps]


def file_bytes(image: Image) -> bytes:
    """Returns the image's file, which for a painted one is made now."""
    if not is_painted(image):
        return stored_bytes(image)
    with tempfile.TemporaryDirectory() as folder:
        twin = bpy.data.images.new("twin", image.size[0], image.size[1], alpha=True, float_buffer=image.is_float)
        try:  # saving the image itself would bind it to the file and clear its dirty flag
            twin.colorspace_settings.name = image.colorspace_settings.name
            twin.pixels.foreach_set(pixels_of(image))
            twin.file_format = image.file_format
            twin.save(filepath=str(path := Path(folder, "painted")))
        finally:
            bpy.data.images.remove(twin)
        return path.read_bytes()


def read_level_image(number: int, image: ImageData, uses: tuple[ImageUse, ...], with_painted: bool) -> LevelImage:
    block = image_block(image)
    is_single = block.source in ("FILE", "GENERATED")
    has_file = is_single and (with_painted or not is_painted(block))
    read = level_image(number, image.name, memoryview(file_bytes(block) if has_file else b""), uses,
                       fixed="" if is_single else "it is a set of images")
    if not read.size:  # only Blender can tell, by loading it
        with loaded_briefly(block):
            read = replace(read, size=tuple(block.size) if all(block.size) else None, is_float=block.is_float,
                           has_alpha=block.depth in (32, 128), tiles=len(block.tiles) if block.source == "TILED" else 1)
    return replace(read, fixed="it holds more than bytes") if read.is_float else read


def _slots(material: Material) -> Iterator[tuple[Image, tuple[Slot, Sampler]]]:
    """Yields each image of the surface, then those in a Principled BSDF's slots. The last, the base colour, wins."""
    graph = NodeGraph(material)
    feeds = list(graph.upstream(*(output.inputs["Surface"] for output in graph.outputs())))
    for feed in feeds:
        if feed.node.type == "TEX_IMAGE" and feed.node.image:
            yield feed.node.image, ("other", _sampler(feed.node, graph.input(feed, 0)))
    shaders = [feed for feed in feeds if feed.node.type == "BSDF_PRINCIPLED"]
    for shader, (name, slot) in ((shader, pair) for shader in shaders for pair in reversed(SLOTS.items())):
        is_modelled = slot != "normal" or graph.input(shader, name).node.type == "NORMAL_MAP"  # and not a bump
        for feed in graph.upstream(shader.node.inputs[name], groups=shader.groups):
            if feed.node.type == "TEX_IMAGE" and feed.node.image:
                yield feed.node.image, (slot if is_modelled else "other", _sampler(feed.node, graph.input(feed, 0)))


def _sampler(node: Any, vector: Feed) -> Sampler:
    sampler = Sampler(wrap=(node.extension, node.extension), is_filtered=node.interpolation != "Closest")
    if vector.constant or vector.node.type != "MAPPING" or vector.node.vector_type != "POINT":
        return sampler
    (x, y, _), (_, _, turn), (wide, high, _) = (vector.node.inputs[name].default_value
                                                for name in ("Location", "Rotation", "Scale"))
    cos, sin = math.cos(turn), math.sin(turn)
    return sampler._replace(transform=((cos * wide, -sin * high, x), (-sin * wide, -cos * high, 1 - y)))
