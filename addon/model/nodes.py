"""Describes the kept objects as a file holds them: a tree of nodes, with skins, morphs and clips.

Matrices are (4, 4), with Z up. Lights and cameras look along -Z, and bones point along +Y.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from ..core.arrays import Array
from ..core.mesh.transforms import IDENTITY
from .keys import Reference
from .materials import MaterialData
from .meshes import MeshData
from .sources import Source

Influences = tuple[Array, Array, Array]  # a point, one of the skin's joints and a weight for each


@dataclass(frozen=True)
class Morph:
    name: str
    weight: float
    offsets: Array  # (points, 3)
    normals: Array  # (corners, 3) at full weight


@dataclass(frozen=True, eq=False)
class Deformation:
    rest: MeshData  # with no pose and no morph
    morphs: tuple[Morph, ...] = ()
    influences: tuple[Influences, ...] = ()  # for each skin


@dataclass(frozen=True, eq=False)
class NodeMesh:
    name: str
    source: int | Source  # an index into the scene's sources, or a Source outside them, like a hidden collider
    properties: dict[str, Any] = field(default_factory=dict)
    deformation: Deformation | None = None
    variants: tuple[tuple[int, str, MaterialData], ...] = ()  # a slot, a variant's name, and its material there

    def source_in(self, sources: Sequence[Source]) -> Source:
        return sources[self.source] if isinstance(self.source, int) else self.source


@dataclass(frozen=True, eq=False)
class Skin:
    armature: "Node"
    joints: tuple["Node", ...]
    inverse_binds: Array  # (joints, 4, 4) from the mesh's space to each joint's, at rest


class Posed(Protocol):
    """A node of any reader."""

    parent: Any
    matrix: Array  # in the parent's space


@dataclass(eq=False)
class Node:
    name: str
    parent: "Node | None" = field(default=None, repr=False)
    matrix: Array = field(default_factory=lambda: IDENTITY)  # in the parent's space, with no shear
    kind: Literal["object", "bone", "light", "camera"] = "object"
    properties: dict[str, Any] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)  # add-ons' data, which only glTF gets
    data_properties: dict[str, Any] = field(default_factory=dict)  # an armature's or a bone's, which only FBX gets
    data: Reference | None = None  # a light's or a camera's, which each format's exporter translates
    mesh: NodeMesh | None = None
    skins: tuple[Skin, ...] = field(default=(), repr=False)  # glTF holds only the first
    rest: Array | None = None  # a bone's matrix with no pose
    visible: bool = True  # false hides its descendants too, until a clip or the game shows it
    is_hidden: bool = False  # a collider, which only an engine that acts on its name should get


class Channel(NamedTuple):
    """One property of a node over time. Instances of one object share their `values`."""

    node: Node
    path: Literal["matrix", "weights", "lens", "visible"]
    values: Array  # for each time: a matrix, a weight for each morph, a focal length and a focus distance, or a bool
    keyed: Mapping[str, str] = {}  # STEP or LINEAR, for each of translation, rotation, scale and weights that has keys


@dataclass(frozen=True)
class Clip:
    """The motion of one object, or of the whole scene. Clips of one name play together."""

    name: str  # in glTF; a clip without one is not written there
    take: str  # the same for FBX
    times: Array  # seconds
    channels: tuple[Channel, ...]
    is_timeline: bool = False  # whether it is the whole scene's

    @property
    def motion(self) -> dict[Node, Array]:
        """The local matrices over time of each node that the clip moves."""
        return {each.node: each.values for each in self.channels if each.path == "matrix"}


def local_matrices(matrices: Array, own_axes: Array, parent_axes: Array) -> Array:
    """Converts local matrices for a format that turns some nodes' axes. Both axes map the format's to the model's."""
    return np.linalg.inv(parent_axes) @ matrices @ own_axes


def lineage(item: Any) -> Iterator[Any]:
    """Yields a node or an object of any reader, and then its ancestors, nearest first."""
    while item:
        yield item
        item = item.parent


def world_matrix(node: Posed) -> Array:
    return world_matrix(node.parent) @ node.matrix if node.parent else node.matrix


def bind_matrix(node: Node | None) -> Array:
    """Returns the world matrix with any zero scale replaced, so that a skin that is bound there can grow again."""
    matrix = IDENTITY
    for each in lineage(node):
        own = np.nan_to_num(each.matrix, posinf=0, neginf=0)
        if np.linalg.matrix_rank(own[:3, :3]) < 3:
            own[:3, :3] = np.eye(3)
        matrix = own @ matrix
    return matrix
