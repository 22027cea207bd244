"""An image as the exported level holds it: its bytes, its size, and what the materials use it for."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

PNG, JPEG, WEBP = "image/png", "image/jpeg", "image/webp"

Role = Literal["colour", "cutout", "normal", "data"]  # a cutout is a colour whose alpha says where the surface is


class ImageUse(NamedTuple):
    """One texture slot of one material."""

    material: str
    role: Role
    reads_alpha: bool


@dataclass(frozen=True, eq=False)
class LevelImage:
    number: int  # its place among the images of the file
    label: str  # names it in messages
    data: memoryview  # a whole image file
    mime_type: str | None
    size: tuple[int, int] | None  # width and height; None for a type that Drawless cannot measure
    uses: tuple[ImageUse, ...]
    fixed: str = ""  # why it must stay as it is, if it must

    @property
    def role(self) -> Role:
        """The role that serves all its uses. An image that is used in unlike ways is plain data."""
        roles = {use.role for use in self.uses}
        return roles.pop() if len(roles) == 1 else "colour" if roles == {"colour", "cutout"} else "data"

    @property
    def is_srgb(self) -> bool:
        return self.role in ("colour", "cutout")

    @property
    def needs_alpha(self) -> bool:
        return any(use.reads_alpha for use in self.uses)
