"""Describes an image as the exported level holds it: its bytes, its size, and what the materials use it for."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.texture.sampling import Sampler
from ..core.texture.shading import Factors, Slot

PNG, JPEG, WEBP, KTX2 = "image/png", "image/jpeg", "image/webp", "image/ktx2"
SUFFIXES = {PNG: ".png", JPEG: ".jpg", WEBP: ".webp", KTX2: ".ktx2"}

Role = Literal["colour", "cutout", "normal", "data"]  # a cutout is a colour whose alpha says where the surface is
Size = tuple[int, int]  # width and height


class ImageUse(NamedTuple):
    """One texture slot of one material."""

    material: str
    role: Role
    reads_alpha: bool
    slot: Slot = "other"
    factors: Factors = Factors()  # one object for all the slots of a material
    sampler: Sampler = Sampler()
    address: tuple[int, str] | None = None  # of the material and the slot in the file, if a factor may replace it


class Preview(NamedTuple):
    """The small image that a GLB holds in place of one that is streamed."""

    data: bytes
    mime_type: str
    places: Array  # (places, 3) eyes all over the level; the same for every image
    shares: Array  # (places,) how much of the view from each the image covers

    @staticmethod
    def blank() -> "Preview":
        """Returns an empty preview. It takes an image out of a GLB, so that the rest can be weighed."""
        return Preview(bytes(4), PNG, np.empty((0, 3)), np.empty(0))


@dataclass(frozen=True, eq=False)
class LevelImage:
    number: int  # its place among the images of the file
    name: str
    data: memoryview  # a whole image file; empty if only its size matters
    mime_type: str | None
    size: Size | None  # None for a type that Drawless cannot measure
    uses: tuple[ImageUse, ...]
    has_alpha: bool = False
    levels: int | None = None  # the mipmap levels in a file that the GPU takes as it is
    is_float: bool = False
    tiles: int = 1  # of a UDIM set
    fixed: str = ""  # why it must stay as it is, if it must
    notes: str = ""  # what the file says about it besides; images that differ in that are not equal
    # What steps find out and change.
    sources: tuple["LevelImage", ...] = ()  # the images that it replaces: the one that it was, then its equals
    colour: tuple[float, ...] | None = None  # its red, green, blue and alpha from 0 to 1, if it has only one
    folded: tuple[ImageUse, ...] = ()  # the former uses that take that colour as a factor
    seen_side: int | None = None  # the longest side that the nearest view of it could show; None if it is not known
    exact: str = ""  # why it must be neither resampled nor lossy, if so
    preview: Preview | None = None

    @property
    def role(self) -> Role:
        """The role that serves all its uses. An image that is used in unlike ways is plain data."""
        roles = {use.role for use in self.uses}
        return roles.pop() if len(roles) == 1 else "colour" if roles == {"colour", "cutout"} else "data"

    @property
    def is_srgb(self) -> bool:
        return self.role in ("colour", "cutout")

    @property
    def cutoff(self) -> float | None:
        """The alpha of the image from which a cutout shows, if all that read its alpha agree on one."""
        cutoffs = {use.factors.cutoff and use.factors.base[3] and use.factors.cutoff / use.factors.base[3]
                   for use in self.uses if use.reads_alpha}
        return cutoffs.pop() if len(cutoffs) == 1 and self.is_srgb else None

    @property
    def needs_alpha(self) -> bool:
        return any(use.reads_alpha for use in self.uses)

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1] if self.size else 0

    @cached_property
    def digest(self) -> bytes:
        return digest_of(self.data)

    @cached_property
    def content(self) -> "LevelImage":
        """The image as an input of the cache: without its names and what steps found out, and with a digest as data."""
        return replace(self, number=0, name="", data=memoryview(self.digest), sources=(), seen_side=None, preview=None,
                       uses=tuple(use._replace(material="", address=None) for use in self.uses), folded=())


class Impostors(NamedTuple):
    """The pictures of distant instances. A GLB holds them as side data, which only an engine's script loads."""

    table: bytes = b""  # JSON that says which picture is where
    images: Sequence[LevelImage] = ()
    warnings: Sequence[str] = ()

    @property
    def files(self) -> dict[str, bytes | memoryview]:
        return {"impostors": self.table, **{image.name: image.data for image in self.images}} if self.table else {}


class LevelImages(NamedTuple):
    """The images that a level's files of one kind will hold, as its reader found them."""

    images: Sequence[LevelImage] = ()
    is_embedded: bool = True  # in a GLB; else they are files beside the model
    other_bytes: Callable[[], int] = int  # weighs the download without these images, which takes a while
    of_source: Sequence[LevelImage] | None = None  # those that the input had, if they were others
    lightmaps: Sequence[LevelImage] = ()  # they lie beside the model, and never change
    lightmaps_of_source: Sequence[LevelImage] = ()
    impostors: Impostors = Impostors()  # their images never change either


def digest_of(data: bytes | memoryview) -> bytes:
    return hashlib.sha256(data).digest()
