"""Reads a finished document's images into the model, and stores them back once a step has changed them."""

from collections import defaultdict
from collections.abc import Iterable

from ...model.images import ImageUse, LevelImage
from ..images import image_size, mime_type
from .document import Document, Json
from .files import label
from .images import settle_sources
from .pruning import Pins, prune, unreferenced
from .references import named_texture_infos, texture_images

COLOURS = {"baseColorTexture", "diffuseTexture", "emissiveTexture", "sheenColorTexture", "specularColorTexture",
           "specularGlossinessTexture", "diffuseTransmissionColorTexture"}
COVERAGE = {"baseColorTexture", "diffuseTexture"}
DATA_IN_ALPHA = {"specularTexture", "sheenRoughnessTexture", "specularGlossinessTexture", "diffuseTransmissionTexture"}


def read_images(document: Document) -> list[LevelImage]:
    """Returns the images that some material reads. One that an unknown extension may refer to is `fixed`."""
    content, uses = document.json, defaultdict[int, list[ImageUse]](list)
    for material in content.get("materials", ()):
        for slot, info in named_texture_infos(material):
            for index in texture_images(content["textures"][info["index"]]):
                uses[index].append(_use(material, slot))
    if not uses:
        return []
    pins, images = Pins(content), []
    for index, used in uses.items():
        image, extension = content["images"][index], pins.holder("images", index)
        data = document.views[image["bufferView"]]
        images.append(LevelImage(index, label("images", index, image), data, mime_type(data), image_size(data),
                                 tuple(used), f"{extension} may refer to it" if extension else ""))
    return images


def _use(material: Json, slot: str) -> ImageUse:
    is_cutout = slot in COVERAGE and material.get("alphaMode", "OPAQUE") != "OPAQUE"
    return ImageUse(material.get("name", ""), "cutout" if is_cutout else "colour" if slot in COLOURS else
                    "normal" if slot.lower().endswith("normaltexture") else "data", is_cutout or slot in DATA_IN_ALPHA)


def with_images(document: Document, images: Iterable[LevelImage]) -> Document:
    """Returns a copy of the document that holds these images, or the document itself if it holds them already."""
    changed = [image for image in images
               if image.data is not document.views[document.json["images"][image.number]["bufferView"]]]
    if not changed:
        return document
    document = document.copy()
    content, pins = document.json, Pins(document.json)
    for image in changed:
        content["images"][image.number] |= {"bufferView": document.add_view(image.data), "mimeType": image.mime_type}
    spared = unreferenced(content)
    for texture in content.get("textures", ()):
        settle_sources(content, texture, set())
    prune(document, pins, spared)
    return document
