"""Arrays of pixels as pictures inside a page."""

import base64
from collections.abc import Mapping

from ..core.arrays import Array
from ..core.texture.png import encode_png
from .markup import Markup, tag


def pictures(by_caption: Mapping[str, Array]) -> Markup:
    """Side by side. Each is (height, width, 3) uint8, top row first."""
    return tag("div", *(tag("figure", tag("img", alt=caption, src=_address(pixels)), tag("figcaption", caption))
                        for caption, pixels in by_caption.items()), css="pictures")


def _address(pixels: Array) -> str:
    return f"data:image/png;base64,{base64.b64encode(encode_png(pixels[::-1])).decode()}"
