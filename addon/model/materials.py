"""Materials and images, as far as steps must know them. The rest of each stays with the reader that found it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, TypeVar

DEFAULT_UV = "\0uv"  # stands for the layer that is active for rendering; no layer can have this name
DEFAULT_COLOUR = "\0colour"


class Alpha(IntEnum):
    OPAQUE = 0
    CLIPPED = 1
    BLENDED = 2


@dataclass(frozen=True)
class ImageData:
    name: str
    library: str | None = None
    path: str = field(default="", compare=False)
    fault: str = field(default="", compare=False)  # why it has no pixels, such as "is missing"
    probes: str = field(default="", compare=False, repr=False)  # encoded; each lightmap of a bake carries them


@dataclass
class Shading:
    """What a material needs from the mesh and the object that it is on, and whether one can see through it."""

    alpha: Alpha = Alpha.OPAQUE
    refracts: bool = False
    two_sided: bool = True  # as Blender draws it
    layers: set[str] = field(default_factory=set)  # the UV layers, colours and other attributes that it reads
    images: set[ImageData] = field(default_factory=set)
    tangent_layer: str = ""  # the UV layer whose tangents its normal map follows
    needs_object: str = ""  # what it uses that would change on a batch
    needs_scale: str = ""  # the same, but only if the object is scaled
    computed: str = ""  # a node whose work no file for an engine can hold
    adjusted: str = ""  # a node that changes an image in a way that only an atlas can hold
    kind: str | None = ""  # only materials of one kind can share an atlas; None for a shader that no atlas holds
    needless_alpha: bool = False  # whether it is opaque only because its linked alpha is 1 everywhere

    @property
    def hides(self) -> bool:
        """Whether nothing behind it can be seen."""
        return self.alpha == Alpha.OPAQUE and not self.refracts


@dataclass(frozen=True, eq=False)
class MaterialData:
    name: str
    shading: Shading = field(default_factory=Shading)
    lightmap: ImageData | None = None  # the lightmap that it already shows
    is_atlas: bool = False


NO_SHADING = Shading()
M = TypeVar("M", bound=Any)


def shading_of(material: MaterialData | None) -> Shading:
    return material.shading if material else NO_SHADING


@dataclass(frozen=True)
class Surface:
    """A material together with the layer renames that it needs on a batch."""

    material: MaterialData | None
    renames: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        return self.material.name if self.material else ""

    @property
    def shading(self) -> Shading:
        return shading_of(self.material)

    @property
    def layers(self) -> set[str]:
        """The layers that the material reads, after renaming."""
        return {dict(self.renames).get(name, name) for name in self.shading.layers}

    @property
    def has_back(self) -> bool:
        """Whether engines draw both sides. With no material they draw only the front, although Blender draws both."""
        return self.material is not None and self.shading.two_sided


def stem(name: str) -> str:
    """Returns the name without the numbers that Blender gives to copies."""
    return re.sub(r"(\.\d{3,})+$", "", name)


def replacements(equals: Iterable[M]) -> dict[M, M]:
    """Maps each duplicate material to the one that replaces it: the first by name, preferring one without `.001`."""
    first, *others = sorted(equals, key=lambda each: (each.name != stem(each.name), each.name))
    return dict.fromkeys(others, first)
