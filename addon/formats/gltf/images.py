"""Embeds a document's images as they are, and takes those that cannot be read out of its materials."""

import re
import struct
from pathlib import Path

import numpy as np

from ...core.texture.png import encode_png
from .document import Document, Json
from .files import Unreadable, label, read_uri
from .limits import MAX_BYTES, check_size
from .references import IMAGE_EXTENSIONS, follow, texture_infos

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n", "image/jpeg": rb"\xff\xd8\xff", "image/webp": rb"RIFF....WEBP",
    "image/ktx2": rb"\xabKTX 20\xbb", "image/avif": rb"....ftyp.{0,32}avi[fs]", "image/vnd-ms.dds": rb"DDS \|\0\0\0"}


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
                                   if not _settle_sources(document.json, texture, lost)})


def _checked_type(data: memoryview) -> str:
    """By its first bytes, since names and declared types are often wrong."""
    kind = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, data, re.DOTALL)), None)
    if not kind:
        raise Unreadable("is no PNG, JPEG, WebP, AVIF, KTX2 or DDS image")
    try:
        if _end(kind, data) <= len(data):
            return kind
    except struct.error:
        pass
    raise Unreadable("is cut short")


def _end(kind: str, data: memoryview) -> int:
    """Where the image says that it ends. Raises struct.error if the data ends before it says so."""
    at = 0
    match kind:
        case "image/png":
            at, name = 8, b""
            while name != b"IEND":
                length, name = struct.unpack_from(">I4s", data, at)
                at += 12 + length
        case "image/jpeg" if bytes(data[-2:]) != b"\xff\xd9":
            at = 2
            while (segment := struct.unpack_from(">BBH", data, at))[1] != 0xDA:  # past thumbnails, to the first scan
                at += 1 if segment[0] != 0xFF or segment[1] == 0xFF else 2 + segment[2]
            at = at if re.search(rb"\xff\xd9", data[at:]) else len(data) + 1
        case "image/webp":
            at = 8 + struct.unpack_from("<I", data, 4)[0]
        case "image/ktx2":
            at = sum(struct.unpack_from("<QQ", data, 80))  # the first level is stored last
        case "image/avif":
            while at < len(data) and (length := struct.unpack_from(">I", data, at)[0]) > 1:
                at += length
        case "image/vnd-ms.dds":
            at = 128
    return at


def _settle_sources(content: Json, texture: Json, lost: set[int]) -> bool:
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
