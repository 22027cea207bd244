"""Embeds a document's images as they are, and takes those that cannot be read out of its materials."""

from pathlib import Path

import numpy as np

from ...core.texture.png import encode_png
from ..images import image_fault, mime_type
from .document import Document, Json
from .files import Unreadable, label, read_uri
from .limits import MAX_BYTES, check_size
from .references import IMAGE_EXTENSIONS, follow, texture_infos


def embed_images(document: Document, folder: Path) -> None:
    """An image that cannot be read becomes a white pixel, so that the others keep their indices."""
    lost, views, size = set(), dict[str, int](), 0
    for index, image in enumerate(document.json.get("images", ())):
        try:
            if "bufferView" in image:
                image["mimeType"] = _checked_type(document.views[image["bufferView"]])
            elif (uri := image.get("uri", "")) in views:
                image |= {"mimeType": _checked_type(document.views[views[uri]]), "bufferView": views[uri]}
            else:
                image["mimeType"] = _checked_type(data := read_uri(uri, folder))
                check_size(f"The images up to images[{index}]", size := size + len(data), MAX_BYTES)
                image["bufferView"] = views[uri] = document.add_view(data)
        except Unreadable as cause:
            document.warnings.append(f"{label('images', index, image)} {cause}. Materials go without it.")
            white = encode_png(np.full((1, 1, 4), 255, np.uint8))
            image |= {"mimeType": "image/png", "bufferView": document.add_view(white)}
            lost.add(index)
        image.pop("uri", None)
    _drop_textures(document.json, {index for index, texture in enumerate(document.json.get("textures", ()))
                                   if not settle_sources(document.json, texture, lost)})


def _checked_type(data: memoryview) -> str:
    if (fault := image_fault(data)) or not (kind := mime_type(data)):
        raise Unreadable(fault or "is no PNG, JPEG, WebP, AVIF, KTX2 or DDS image")
    return kind


def settle_sources(content: Json, texture: Json, lost: set[int]) -> bool:
    """Leaves a texture its readable images, each where its type belongs. False if it had images and has none left."""
    sources = follow(texture, "source", *(f"extensions/{name}/source" for name in IMAGE_EXTENSIONS.values()))
    images = [holder["source"] for holder, _ in sources]
    by_place = {IMAGE_EXTENSIONS.get(content["images"][image]["mimeType"]): image
                for image in images if image not in lost}
    if list(by_place.values()) == images and follow(
            texture, *(f"extensions/{name}/source" if name else "source" for name in by_place)) == sources:
        return True
    texture.pop("source", None)
    extensions = {name: value for name, value in texture.pop("extensions", {}).items()
                  if name not in IMAGE_EXTENSIONS.values()}
    for name, image in (by_place or {None: images[0]}).items():
        (extensions.setdefault(name, {}) if name else texture)["source"] = image
        for listing in ("extensionsUsed", "extensionsRequired")[:2 - (None in by_place)] if name else ():
            content[listing] = list(dict.fromkeys([*content.get(listing, ()), name]))
    if extensions:
        texture["extensions"] = extensions
    return bool(by_place)


def _drop_textures(content: Json, textures: set[int]) -> None:
    """As viewers do. One that a clip animates stays, and is white."""
    pointers = [holder[key] for holder, key in follow(
        content, "animations/*/channels/*/target/extensions/KHR_animation_pointer/pointer")]

    def drop(holder: Json, path: str) -> None:
        for name, inner in list(holder.items()):
            if any(inner is info for info in infos):
                if not any(pointer.startswith(f"{path}/{name}/") for pointer in pointers):
                    del holder[name]
            elif isinstance(inner, dict):
                drop(inner, f"{path}/{name}")

    for index, material in enumerate(content.get("materials", ()) if textures else ()):
        infos = [info for info in texture_infos(material) if info["index"] in textures]
        drop(material, f"/materials/{index}")
