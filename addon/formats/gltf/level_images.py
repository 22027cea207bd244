"""Reads a finished document's images into the model, and stores them back once a step has changed them."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...core.texture.sampling import Sampler
from ...core.texture.shading import Factors, Slot
from ...model.images import KTX2, WEBP, ImageUse, LevelImage
from ..images import level_image
from .document import Document, Json
from .images import list_image_extensions, set_source
from .pruning import Pins, prune, unreferenced
from .references import animated_pointers, named_texture_infos, texture_images

COLOURS = {"baseColorTexture", "diffuseTexture", "emissiveTexture", "sheenColorTexture", "specularColorTexture",
           "specularGlossinessTexture", "diffuseTransmissionColorTexture"}
COVERAGE = {"baseColorTexture", "diffuseTexture"}
DATA_IN_ALPHA = {"specularTexture", "sheenRoughnessTexture", "specularGlossinessTexture", "diffuseTransmissionTexture"}
SLOTS: dict[str, Slot] = {"baseColorTexture": "base", "emissiveTexture": "emission", "normalTexture": "normal",
                          "metallicRoughnessTexture": "surface", "occlusionTexture": "occlusion"}
WRAPS = {33071: "EXTEND", 33648: "MIRROR"}
NEAREST, LINEAR = 9728, 9729
TRANSFORM = "KHR_texture_transform"


def material_name(index: int, material: Json) -> str:
    return material.get("name") or f"Material_{index}"


def read_images(document: Document, name_of: Callable[[int, Json], str] = material_name) -> list[LevelImage]:
    """Returns the images that engines load for some material. One that an unknown extension may refer to is `fixed`."""
    content, uses = document.json, defaultdict[int, list[ImageUse]](list)
    if not content.get("images"):
        return []
    pins, pointers, images = Pins(content), animated_pointers(content), []
    for number, material in enumerate(content.get("materials", ())):
        animated = {part for pointer in pointers if pointer.startswith(f"/materials/{number}/")
                    for part in pointer.split("/")}
        for index, use in _uses(content, number, name_of(number, material), pins, animated):
            uses[index].append(use)
    for index, used in sorted(uses.items()):
        image, extension = content["images"][index], pins.holder("images", index)
        images.append(level_image(
            index, image.get("name") or f"Image_{index}", document.views[image["bufferView"]], tuple(used),
            fixed=f"{extension} may refer to it" if extension else "",
            notes="".join(json.dumps(image[name]) for name in ("extras", "extensions") if name in image)))
    return images


def loaded_image(content: Json, texture: Json) -> int | None:
    """Returns the image that an engine takes, of a texture that may also have fallbacks."""
    return max(texture_images(texture), default=None,
               key=lambda index: {KTX2: 2, WEBP: 1}.get(content["images"][index].get("mimeType"), 0))


def _uses(content: Json, number: int, name: str, pins: Pins, animated: set[str]) -> Iterator[tuple[int, ImageUse]]:
    """Yields each slot's image and its use. `animated` has the names along the pointers of clips into the material."""
    material = content["materials"][number]
    factors = _factors(material, animated)
    for slot, info in named_texture_infos(material):
        texture = content["textures"][info["index"]]
        if (index := loaded_image(content, texture)) is None:
            continue
        is_cutout = slot in COVERAGE and material.get("alphaMode", "OPAQUE") != "OPAQUE"
        is_plain = not (pins.holder("materials", number) or pins.holder("textures", info["index"]) or "extras" in info
                        or "extras" in texture or info.get("extensions", {}).keys() - {TRANSFORM})
        is_core = any(holder.get(slot) is info for holder in (material, material.get("pbrMetallicRoughness", {})))
        yield index, ImageUse(
            name, "cutout" if is_cutout else "colour" if slot in COLOURS else
            "normal" if slot.lower().endswith("normaltexture") else "data", is_cutout or slot in DATA_IN_ALPHA,
            SLOTS.get(slot, "other") if is_core else "other", factors,
            sampler_of(content, texture, info)._replace(is_animated={slot, TRANSFORM} <= animated),
            (number, slot) if is_core and is_plain else None)


def _factors(material: Json, animated: set[str]) -> Factors:
    """A factor that a clip animates counts as 1, since its value at rest may hide the image."""
    def factor(holder: Json, name: str, default: Any) -> Any:
        return np.ones_like(default).tolist() if name in animated else holder.get(name, default)

    pbr, mode = material.get("pbrMetallicRoughness", {}), material.get("alphaMode")
    strength = factor(material.get("extensions", {}).get("KHR_materials_emissive_strength", {}), "emissiveStrength", 1)
    return Factors(tuple(factor(pbr, "baseColorFactor", (1, 1, 1, 1))),
                   tuple(each * strength for each in factor(material, "emissiveFactor", (0, 0, 0))),
                   factor(pbr, "roughnessFactor", 1), factor(pbr, "metallicFactor", 1),
                   factor(material.get("normalTexture", {}), "scale", 1),
                   material.get("alphaCutoff", 0.5) if mode == "MASK" else None, mode == "BLEND")


def sampler_of(content: Json, texture: Json, info: Json) -> Sampler:
    sampler = content["samplers"][texture["sampler"]] if "sampler" in texture else {}
    moved = info.get("extensions", {}).get(TRANSFORM, {})
    (x, y), (wide, high), turn = moved.get("offset", (0, 0)), moved.get("scale", (1, 1)), moved.get("rotation", 0)
    cos, sin = math.cos(turn), math.sin(turn)
    across, down = (WRAPS.get(sampler.get(name, 0), "REPEAT") for name in ("wrapS", "wrapT"))
    return Sampler(moved.get("texCoord", info.get("texCoord", 0)),
                   ((cos * wide, -sin * high, x + sin * high), (-sin * wide, -cos * high, y + cos * high)),
                   (across, down), sampler.get("magFilter") != NEAREST,
                   sampler.get("minFilter") not in (NEAREST, LINEAR))


def with_images(document: Document, images: Sequence[LevelImage]) -> Document:
    """Returns a copy of the document that holds these images, or the document itself if it holds them already."""
    changed = [image for image in images if image.folded or image.preview or len(image.sources) > 1
               or image.data is not document.views[document.json["images"][image.number]["bufferView"]]]
    if not changed:
        return document
    document = document.copy()
    content, pins, spared = document.json, Pins(document.json), unreferenced(document.json)
    successors = {source.number: image.number for image in changed for source in image.sources or (image,)}
    loaded = [loaded_image(content, texture) for texture in content["textures"]]
    for image in changed:
        content["images"][image.number] |= {"bufferView": document.add_view(image.data), "mimeType": image.mime_type}
        for use in image.folded:
            _fold(content, use, image.colour or ())
    for texture, index in zip(content["textures"], loaded):
        if index in successors:
            set_source(content, texture, successors[index])
    prune(document, pins, spared)
    list_image_extensions(content)
    return document


def _fold(content: Json, use: ImageUse, colour: tuple[float, ...]) -> None:
    """Replaces a slot's image of one colour by a factor."""
    assert use.address
    material, slot = content["materials"][use.address[0]], use.address[1]
    holder = material if slot in material else material["pbrMetallicRoughness"]
    del holder[slot]
    light = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in colour[:3]]
    factors: dict[str, dict[str, tuple[object, object]]] = {
        "base": {"baseColorFactor": (1, [*light, colour[3] if use.reads_alpha else 1])},
        "emission": {"emissiveFactor": (0, light)},
        "surface": {"roughnessFactor": (1, colour[1]), "metallicFactor": (1, colour[2])}}
    for name, (default, value) in factors.get(use.slot, {}).items():
        holder[name] = (np.array(holder.get(name, default)) * np.array(value)).clip(0, 1).tolist()
