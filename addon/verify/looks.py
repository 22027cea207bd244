"""Reads what every format keeps of a material: roughly its name, and a plain base colour or texture."""

from dataclasses import dataclass, replace

from bpy.types import Image, Material

from ..blender.materials.images import image_block, read_image
from ..blender.materials.lightmap_images import wired_lightmap
from ..blender.materials.node_graph import NodeGraph
from ..blender.materials.shading import read_shading
from ..model.materials import Shading, stem

COLOUR_TOLERANCE = 0.02
NAME_BYTES = 50  # importers cut longer names, each at its own length


@dataclass(frozen=True)
class Look:
    name: str
    shading: Shading
    missing_images: tuple[str, ...] = ()
    shows_lightmap: bool = False
    is_tiled: bool = False  # by a UDIM set
    colour: tuple[float, ...] | None = None
    texture_size: tuple[int, ...] | None = None  # of an image that gives the base colour, read with the default UVs

    @property
    def is_plain(self) -> bool:
        return bool(self.colour or self.texture_size)

    def could_become(self, other: "Look", known_names: set[str]) -> bool:
        """Tells whether an export could turn this into `other`. Formats give a default material to faces with none."""
        if not self.name:
            return other.name == "Default" or other.name not in known_names
        if other.name != self.name and (other.name in known_names or not other.name):
            return False
        if self.colour and other.colour:
            return max(abs(min(a, 1) - min(b, 1)) for a, b in zip(self.colour, other.colour)) <= COLOUR_TOLERANCE
        return not (self.is_plain and other.is_plain) or self.texture_size == other.texture_size


def family_name(name: str) -> str:
    """Returns the part of a name that survives an export: formats replace punctuation, and importers number copies."""
    return "".join(filter(str.isalnum, stem(name))).encode()[:NAME_BYTES].decode(errors="ignore")


def read_look(material: Material | None) -> Look:
    shading = read_shading(material)
    if material is None:
        return Look("", shading)
    graph = NodeGraph(material)
    missing = tuple(sorted(image.name for image in shading.images if not _is_readable(image_block(image))))
    look = Look(family_name(material.name) or "_", shading, missing, bool(wired_lightmap(material)),
                any(image_block(image).source == "TILED" for image in shading.images))
    shaders = [graph.feed(output.inputs["Surface"]) for output in graph.outputs()]
    if len(shaders) != 1 or shaders[0].node.type != "BSDF_PRINCIPLED" or shaders[0].groups:
        return look
    base = shaders[0].node.inputs["Base Color"]
    if not base.is_linked:
        return replace(look, colour=tuple(base.default_value[:3]))
    node = base.links[0].from_node
    is_plain = (node.type == "TEX_IMAGE" and base.links[0].from_socket.identifier == "Color" and node.image
                and read_image(node.image) in shading.images
                and not node.inputs["Vector"].is_linked and _is_readable(node.image))
    return replace(look, texture_size=tuple(node.image.size) if is_plain else None)


def _is_readable(image: Image) -> bool:
    """Tells whether the image is one still picture that loads. Formats hold no films and no tiled images."""
    return image.source in ("FILE", "GENERATED") and all(image.size)
