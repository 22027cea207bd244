"""Arrays of pixels as pictures inside a page."""

import base64
from collections.abc import Iterable, Mapping

import numpy as np

from ..core.arrays import Array
from ..core.texture.png import encode_png
from .markup import Markup, joined, tag


def pictures(by_caption: Mapping[str, Array]) -> Markup:
    """Side by side. Each is (height, width, 3) uint8, top row first."""
    return tag("div", *(tag("figure", tag("img", alt=caption, src=_address(pixels)), tag("figcaption", caption))
                        for caption, pixels in by_caption.items()), css="pictures")


def palette(colours: Iterable[str]) -> Array:
    """(n, 3) uint8, from colours such as "#ffd166"."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def legend(colours: Mapping[str, str]) -> Markup:
    return joined(*(tag("span", tag("span", css="swatch", style=f"background:{colour}"), label, css="key")
                    for label, colour in colours.items()))


def _address(pixels: Array) -> str:
    return f"data:image/png;base64,{base64.b64encode(encode_png(pixels[::-1])).decode()}"
