"""Describes a material for atlasing: its channels may differ within an atlas, but its family must be equal."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Array
from .keys import Reference
from .materials import Alpha, ImageData

NamedValues = tuple[tuple[str, Any], ...]


class Unfit(Exception):
    """Why a material cannot go into an atlas."""


@dataclass(frozen=True)
class Sampler:
    layer: str
    transform: tuple[float, ...]  # 2 x 3, from the layer's UVs to the image's
    wrap: tuple[str, str]
    interpolation: str


@dataclass(frozen=True)
class Texture:
    image: ImageData
    size: tuple[int, int]
    is_srgb: bool
    has_coverage: bool  # whether Blender multiplies the colours by the alpha when nothing reads that
    sampler: Sampler


@dataclass(frozen=True, eq=False)
class Signal:
    """A channel's value: `weights` times a texel's linear RGBA, plus `offset`, all times the `tint` if there is one."""

    offset: Array  # (3,)
    texture: Texture | None = None
    weights: Array = field(default_factory=lambda: np.zeros((3, 4)))
    tint: tuple[str, str] | None = None  # the attribute, and Color or Alpha

    @property
    def constant(self) -> bool:
        return self.texture is None and self.tint is None

    @property
    def bounds(self) -> tuple[float, float]:
        return (float((self.offset + self.weights.clip(max=0).sum(axis=1)).min()),
                float((self.offset + self.weights.clip(min=0).sum(axis=1)).max()))

    @property
    def in_range(self) -> bool:
        return self.bounds[0] > -1e-4 and self.bounds[1] < 1 + 1e-4

    def mixed(self, row: Array) -> "Signal":
        """Returns a grey signal: the sum of the three channels, weighted by `row`."""
        if self.tint and self.tint[1] == "Color":
            raise Unfit("it takes a colour attribute apart")
        return replace(self, offset=np.full(3, row @ self.offset), weights=np.tile(row @ self.weights, (3, 1)))

    def __mul__(self, other: "Signal") -> "Signal":
        if (self.texture and other.texture) or (self.tint and other.tint):
            raise Unfit("it multiplies two textures" if self.texture and other.texture else
                        "it multiplies two colour attributes")
        return Signal(self.offset * other.offset, self.texture or other.texture,
                      self.weights * other.offset[:, None] + other.weights * self.offset[:, None],
                      self.tint or other.tint)

    def __add__(self, other: "Signal") -> "Signal":
        if self.tint or other.tint:
            raise Unfit("it mixes a colour attribute in, where an atlas can only multiply by one")
        if self.texture and other.texture and self.texture != other.texture:
            raise Unfit("it mixes two textures")
        return Signal(self.offset + other.offset, self.texture or other.texture, self.weights + other.weights)


def constant(value: Any) -> Signal:
    return Signal(np.array(value[:3], float) if isinstance(value, tuple) else np.full(3, float(value)))


@dataclass(frozen=True)
class Family:
    """What the materials of one atlas share."""

    shader: str
    shader_settings: NamedValues
    inputs: NamedValues  # the shader's other inputs
    alpha: Alpha
    cutoff: tuple[str, float] | None  # the comparison that clips alpha: GREATER_THAN, or not LESS_THAN
    tints: tuple[str, ...]  # the channels that the colour attribute multiplies
    settings: NamedValues
    cycles: NamedValues
    properties_text: str
    properties: dict[str, Any] = field(compare=False)


@dataclass(eq=False)
class Recipe:
    family: Family
    channels: dict[str, Signal]
    normal_strength: float = 1.0
    tangent_layer: str = ""
    occlusion_group: Reference | None = None  # the node group from which the glTF exporter reads occlusion

    @cached_property
    def textures(self) -> list[Texture]:
        return [signal.texture for signal in self.channels.values() if signal.texture]

    @property
    def sampler(self) -> Sampler | None:
        return self.textures[0].sampler if self.textures else None

    @cached_property
    def image_sizes(self) -> Array:
        return np.array([texture.size for texture in self.textures])

    @property
    def tint_layers(self) -> set[str]:
        return {signal.tint[0] for signal in self.channels.values() if signal.tint}

    @cached_property
    def glow(self) -> float:
        """The brightest that its emission can be."""
        return self.channels["emission"].bounds[1] if "emission" in self.channels else 0.0
