"""Makes a document's images smaller: fewer texels, or WebP."""

from collections import defaultdict
from typing import Protocol

from ...core.arrays import Array
from ...core.texture.shrinking import Content, shrunk
from ...errors import DrawlessError
from ...settings import Settings
from ..images import image_size, mime_type
from .document import Document, Json
from .files import label
from .images import settle_sources
from .pruning import Pins, prune, unreferenced
from .references import named_texture_infos, texture_images

PNG, JPEG, WEBP = "image/png", "image/jpeg", "image/webp"
LOSSY, LOSSLESS = 90, 100  # qualities
COLOURS = {"baseColorTexture", "diffuseTexture", "emissiveTexture", "sheenColorTexture", "specularColorTexture",
           "specularGlossinessTexture", "diffuseTransmissionColorTexture"}
COVERAGE = {"baseColorTexture", "diffuseTexture"}
DATA_IN_ALPHA = {"specularTexture", "sheenRoughnessTexture", "specularGlossinessTexture", "diffuseTransmissionTexture"}

Uses = set[tuple[str, str]]  # of an image: each slot's name, and its material's alpha mode


class ImageCodec(Protocol):
    def decode(self, data: memoryview) -> Array:
        """(rows, columns, 4) bytes, the bottom row first. Raises DrawlessError."""

    def encode(self, texels: Array, kind: str, quality: int) -> bytes:
        """From (rows, columns, 3 or 4) bytes, in the same order."""


def recode_images(document: Document, codec: ImageCodec, settings: Settings) -> list[str]:
    """Returns warnings. An image that no material reads, or that an unknown extension may, stays as it is."""
    content, warnings, uses = document.json, [], defaultdict[int, Uses](set)
    pins = Pins(content)
    for material in content.get("materials", ()):
        for slot, info in named_texture_infos(material):
            for index in texture_images(content["textures"][info["index"]]):
                uses[index].add((slot, material.get("alphaMode", "OPAQUE")))
    for index, used in uses.items():
        image = content["images"][index]
        try:
            if extension := pins.holder("images", index):
                raise DrawlessError(f"{extension} may refer to it")
            data = _recoded(document.views[image["bufferView"]], used, codec, settings)
        except DrawlessError as error:
            warnings.append(f"{label('images', index, image)} keeps its size and format: {error}.")
            continue
        if data:
            image |= {"bufferView": document.add_view(data), "mimeType": mime_type(memoryview(data))}
    textures: list[Json] = content.get("textures", [])
    spared = unreferenced(content)
    for texture in textures:
        settle_sources(content, texture, set())
    prune(document, pins, spared)
    return warnings


def _recoded(data: memoryview, uses: Uses, codec: ImageCodec, settings: Settings) -> bytes | None:
    """None if it is best as it is."""
    kind, size = mime_type(data), image_size(data)
    factor = min(settings.texture_size / max(*size, 1), 1) if size and settings.texture_size else 1
    wanted = WEBP if settings.texture_format == "webp" else kind
    if size and factor == 1 and wanted == kind:
        return None
    if kind not in (PNG, JPEG, WEBP) or not wanted:
        raise DrawlessError("it is no PNG, JPEG or WebP image")
    slots, texels = {slot for slot, _ in uses}, codec.decode(data)
    modes = {mode for slot, mode in uses if slot in COVERAGE}
    content: Content = ("colour" if slots <= COLOURS else
                        "normal" if all(slot.lower().endswith("normaltexture") for slot in slots) else "data")
    if factor < 1:
        height, width = (max(round(side * factor), 1) for side in texels.shape[:2])
        texels = shrunk(texels, width, height, content, slots <= COVERAGE and "OPAQUE" not in modes)
    needs_zero = bool(slots & DATA_IN_ALPHA) or "BLEND" in modes
    if texels[..., 3].min() == 255 or not (needs_zero or "MASK" in modes):
        texels = texels[..., :3]
    elif wanted == WEBP and not texels[..., 3].all():  # its encoder drops the colour of texels with no alpha
        if needs_zero:
            wanted = PNG
        else:
            texels[..., 3] = texels[..., 3].clip(1)
    best = codec.encode(texels, wanted, LOSSY if wanted == JPEG and content == "colour" else LOSSLESS)
    if wanted == WEBP and content == "colour" and 2 * len(lossy := codec.encode(texels, WEBP, LOSSY)) < len(best):
        best = lossy  # flat colours and palettes, which loss would harm most, gain little from it
    return best if factor < 1 or len(best) < len(data) else None
