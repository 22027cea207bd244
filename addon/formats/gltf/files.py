"""The bytes of a glTF asset: the JSON and the binary chunk of its own file, and what its URIs lead to."""

import base64
import json
import os
import re
import struct
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote, unquote_to_bytes

from ...errors import DrawlessError
from ..readable import LFS_POINTER, check_readable, content_fault
from .document import Json
from .limits import MAX_BYTES, MAX_JSON_BYTES, check_size

_VERSION_1 = "The file is glTF 1.0, and Drawless reads glTF 2. Export it again."


class Unreadable(DrawlessError):
    """A buffer or an image cannot be had. The message is the cause, which follows its name in a sentence."""


def read_asset(path: Path) -> tuple[Json, memoryview | None]:
    """The JSON, not yet checked, and a GLB's binary chunk, which is shorter than it claims if the file is cut off."""
    check_readable(path)
    with path.open("rb") as file:
        content = _read_json(file)
        length, kind = struct.unpack("<I4s", (header := _next_chunk_header(file)).ljust(8))
        if kind != b"BIN\0" or len(header) < 8:
            return content, None
        return content, memoryview(file.read(min(length, path.stat().st_size)))


def outside_files(content: Json, folder: Path) -> set[Path]:
    """Those of the buffers and images, also if they are missing."""
    uris = (item.get("uri") for kind in ("buffers", "images") for item in content.get(kind, ()))
    return {found for uri in uris if isinstance(uri, str) and (found := local_file(uri, folder))}


def is_data(uri: str) -> bool:
    return uri[:5].lower() == "data:"


def local_file(uri: str, folder: Path) -> Path | None:
    """None for a data URI, and for what leads to a network, as Windows' shares do."""
    if is_data(uri):
        return None
    uri = re.sub(r"(?i)^file:(//(?=/))?(/(?=[a-z]:))?", "", uri.encode(errors="replace").decode())
    names = [name.replace("\\", "/").replace("\0", "%00") for name in (unquote(uri), uri)]  # not all exporters encode
    if not uri or re.match(r"(?i)[a-z][a-z0-9+.-]+:|//|/\?\?/", names[0]):
        return None
    return next((folder / name for name in names if os.path.isfile(folder / name)), folder / names[0])


def read_uri(uri: str, folder: Path, length: int | None = None) -> memoryview:
    """`length` is how much of a file is needed, if not all."""
    if is_data(uri):
        header, _, data = uri.partition(",")
        try:
            octets = unquote_to_bytes(data)
            return memoryview(base64.b64decode(octets + b"==") if header.lower().endswith(";base64") else octets)
        except ValueError as error:
            raise Unreadable("has a damaged data URI") from error
    if not (path := local_file(uri, folder)):
        raise Unreadable("is on a network, from which Drawless fetches nothing" if uri else "has an empty URI")
    if not os.path.isfile(path):
        raise Unreadable("is not a file" if os.path.exists(path) else "is missing")
    try:
        size = path.stat().st_size
        if (wanted := size if length is None else min(size, max(length, len(LFS_POINTER)))) > MAX_BYTES:
            raise Unreadable(f"is larger than {MAX_BYTES >> 30} GB")
        with path.open("rb") as file:
            octets = file.read(wanted)
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from error
    if fault := content_fault(octets):
        raise Unreadable(fault)
    return memoryview(octets)


def label(kind: str, index: int, item: Json) -> str:
    """A buffer or an image as messages name it."""
    name = item.get("name") if is_data(item.get("uri", "data:")) else item["uri"]
    return f"{kind}[{index}]" + (f" ({name!r})" if name else "")


def _read_json(file: BinaryIO) -> Json:
    header, size = file.read(20), os.fstat(file.fileno()).st_size
    if header.startswith(b"glTF"):
        _, version, _, length, kind = struct.unpack("<4sIII4s", header.ljust(20, b"\0"))
        if version == 1:
            raise DrawlessError(_VERSION_1)
        if 20 + length > size:
            raise DrawlessError("The file is cut short: it ends within its JSON.")
        if version != 2 or kind != b"JSON":
            raise DrawlessError("The file's header is damaged: it is not that of GLB version 2.")
    else:
        file.seek(0)
        length = size
    check_size("The file's JSON", length, MAX_JSON_BYTES)
    try:
        content = json.loads(file.read(length).rstrip(b"\0 "))
    except (ValueError, RecursionError) as error:
        raise DrawlessError(f"The file is damaged, cut short or no glTF: its JSON cannot be read ({error}).") from error
    if not isinstance(content, dict) or not isinstance(content.get("asset"), dict):
        raise DrawlessError("The file is no glTF: it has no `asset`.")
    version = str(content["asset"].get("minVersion", content["asset"].get("version")))
    if version.startswith("1"):
        raise DrawlessError(_VERSION_1)
    if version.partition(".")[0] != "2":
        raise DrawlessError(f"asset.version is {version!r}, and Drawless reads glTF 2.")
    return content


def _next_chunk_header(file: BinaryIO) -> bytes:
    """Some writers leave the JSON's padding out of its length, and some leave it out of the file."""
    start = file.tell()
    if file.read(8)[4:] != b"BIN\0":
        start += -start % 4
    file.seek(start)
    return file.read(8)
