"""Makes a bake's copies of materials cheap to prepare, since Cycles prepares the whole scene anew for each pass.

The bake sees every surface as plain white. So a material counts only by the light that it bounces, gives off and lets
through, and most of its detail is of no use. On a lab with 87 images, preparing took 3 s with it and 0.2 s without.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from bpy.types import Image, Material

from ..temporary import Changes, Generated
from .images import pixels_of

BUMPS = {"Normal", "Coat Normal", "Tangent"}
BOUNCE_INPUTS = {"Base Color", "Metallic", "Roughness", "Specular IOR Level", "Specular Tint"}
BOUNCE_SIDE, OTHER_SIDE = 256, 2048  # texels. Glow and cutouts need their detail, to stay on the right faces
SPARSE = 0.05  # an image whose mean is less than this share of its peak is nearly all black
FAINT = 5.0  # a glow that is too weak to make a firefly when a ray meets it by chance


class BounceMaterials:
    def __init__(self, generated: Generated) -> None:
        self._generated = generated
        self._copies: dict[tuple[Image, int], Image] = {}
        self._shaders: dict[Material, Any] = {}  # of those that leave it to Cycles whether to aim at their glow
        self._sides: dict[Any, int] = {}  # the most that each image node needs
        self._is_faint = cache(_has_only_indicator_lights)

    def simplify(self, material: Material) -> None:
        """Changes the material in place. Node groups are shared with the original, so they stay as they are."""
        tree = material.node_tree
        shaders = [node for node in tree.nodes if node.type.startswith("BSDF_")]
        for link in [link for link in tree.links if link.to_node in shaders and link.to_socket.name in BUMPS]:
            tree.links.remove(link)
        outputs = [tree.get_output_node("CYCLES")]
        detailed = set(_upstream(outputs, BOUNCE_INPUTS))
        for node in set(_upstream(outputs, set())):
            if node.type == "TEX_IMAGE" and node.image:
                is_smooth = node not in detailed and node.interpolation != "Closest"
                self._sides[node] = BOUNCE_SIDE if is_smooth else OTHER_SIDE
        if material.cycles.emission_sampling == "AUTO" and (links := outputs[0].inputs["Surface"].links):
            self._shaders[material] = links[0].from_node

    def shrink_images(self, changes: Changes) -> None:
        """Gives the materials small images for one pass. This decodes them, which a bake that is reused never needs."""
        for node, side in self._sides.items():
            changes.set(node, "image", self._in_memory(node.image, side))
        for material, shader in self._shaders.items():
            if self._is_faint(shader):
                changes.set(material.cycles, "emission_sampling", "NONE")

    def _in_memory(self, image: Image, side: int) -> Image:
        """Returns a copy with at most this side. Cycles takes a packed image from memory, and decodes no file."""
        if image.source != "FILE" or image.is_dirty:
            return image
        if (image, side) not in self._copies:
            copy = self._copies[image, side] = self._generated.add(image.copy())
            if max(copy.size) > side:
                copy.scale(*(min(length, side) for length in copy.size))
            if all(copy.size) and (copy.is_dirty or not copy.packed_file):
                copy.pack()  # else Blender 4 goes back to the file after one pass
        return self._copies[image, side]


def _upstream(nodes: Iterable[Any], skipped: set[str]) -> Iterator[Any]:
    """Yields the nodes that feed these, except through the `skipped` inputs of a Principled BSDF."""
    pending, seen = list(nodes), set[Any]()
    for node in pending:
        for socket in node.inputs:
            if socket.is_linked and not (node.type == "BSDF_PRINCIPLED" and socket.name in skipped):
                pending += (found := {link.from_node for link in socket.links} - seen)
                seen |= found
                yield from found


def _has_only_indicator_lights(shader: Any) -> bool:
    """Whether a shader's glow is a few faint spots of an image.

    Cycles would aim at all of its faces as if the whole image were white, and so take samples from the real lamps.
    """
    if shader.type != "BSDF_PRINCIPLED":
        return False
    colour, strength = shader.inputs["Emission Color"], shader.inputs["Emission Strength"]
    image = getattr(colour.links[0].from_node, "image", None) if colour.is_linked else None
    if not image or not all(image.size) or strength.is_linked:
        return False
    glow = pixels_of(image).reshape(-1, 4)[:, :3]
    return bool(glow.mean() < SPARSE * glow.max() and glow.max() * strength.default_value <= FAINT)
