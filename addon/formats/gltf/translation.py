"""A level's materials, lights and cameras in glTF's terms, which its reader supplies to the writer."""

from dataclasses import dataclass
from typing import NamedTuple

from ...model.keys import Reference
from ...model.layers import LayerNames
from ...model.materials import Surface
from .document import Document, Json


class Use(NamedTuple):
    """A surface on a mesh that has these layers."""

    surface: Surface
    layers: LayerNames


@dataclass
class Appearance:
    """What a primitive needs to show a use."""

    materials: dict[tuple[int, int] | None, int | None]  # under None, or under each tile of a UDIM set
    tint: tuple[int, ...] = ()  # the colour attribute that multiplies the base colour, then the one for its alpha
    uv_sets: int = 0  # that its textures need


@dataclass
class GltfTranslation:
    document: Document  # to which the writer adds
    appearances: dict[Use, Appearance]
    node_fields: dict[Reference, Json]  # that give a node this light or camera
