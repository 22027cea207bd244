"""Embeds a document's images as they are, and takes those that cannot be read out of its materials."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...core.texture.png import encode_png
from ...errors import DrawlessError
from ..images import image_fault, mime_type
from .document import Document, Json, extras_of
from .files import Unreadable, label, local_file, read_uri
from .limits import MAX_BYTES, check_size
from .references import IMAGE_EXTENSIONS, STREAMED, TRANSCODER, animated_pointers, follow, texture_infos


def embed_images(document: Document, folder: Path, staged: Mapping[Path, Path]) -> None:
    """An image that cannot be read becomes a white pixel, so that the others keep their indices."""
    _take_back_streamed(document, folder, staged)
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


def _take_back_streamed(document: Document, folder: Path, staged: Mapping[Path, Path]) -> None:
    """Gives a level that Drawless wrote for streaming its full images again. Without them it would lose its detail."""
    content, extras = document.json, extras_of(document.json["asset"])
    if str(extras.get(TRANSCODER)).endswith(".textures/"):
        del extras[TRANSCODER]
    if streamed := _streamed_files(content):
        del extras[STREAMED]
    for index, uri in streamed.items():
        path = local_file(uri, folder)
        try:
            data = memoryview(staged[path].read_bytes()) if path and path in staged else read_uri(uri, folder)
            _checked_type(data)
        except Unreadable as cause:
            raise DrawlessError(f"The streamed image {uri!r} {cause}. Put it back, or export the level again from "
                                "its source.") from cause
        content["images"][index]["bufferView"] = document.add_view(data)
        document.files.update(filter(None, [path]))


def _streamed_files(content: Json) -> dict[int, str]:
    """Returns the URI of each image that is streamed."""
    try:
        return {entry["image"]: str(entry["uri"]) for entry in extras_of(content["asset"])[STREAMED]["images"]
                if entry["image"] in range(len(content["images"]))}
    except (KeyError, TypeError):
        return {}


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


def set_source(content: Json, texture: Json, image: int) -> None:
    """Makes an image the texture's only one."""
    for name in IMAGE_EXTENSIONS.values():
        texture.get("extensions", {}).pop(name, None)
    if not texture.get("extensions", True):
        del texture["extensions"]
    texture["source"] = image
    settle_sources(content, texture, set())


def list_image_extensions(content: Json) -> None:
    """Takes the extensions of image types that no texture has any more off the lists."""
    used = {name for texture in content.get("textures", ()) for name in texture.get("extensions", ())}
    idle = set(IMAGE_EXTENSIONS.values()) - used
    for listing in ("extensionsUsed", "extensionsRequired"):
        content[listing] = [name for name in content.get(listing, ()) if name not in idle]


def _drop_textures(content: Json, textures: set[int]) -> None:
    """As viewers do. One that a clip animates stays, and is white."""
    pointers = animated_pointers(content)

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
