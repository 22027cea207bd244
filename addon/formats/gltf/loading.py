"""Loads a .glb or .gltf file as a plain and sound Document, which a reader may trust to follow the specification."""

from collections.abc import Mapping
from pathlib import Path

from .buffers import clear_unused, outside_views, read_views, source_of, used_views
from .checking import check_accessors, check_uses
from .decompressing import decode_draco, dequantize
from .document import WIDTHS, Document, Json, element_size
from .files import outside_files, read_asset
from .gpu_bytes import buffer_bytes
from .images import embed_images
from .limits import MAX_BYTES, MAX_UNSTORED_BYTES, check_size
from .references import PRIMITIVE, follow
from .schema import DECODED, check_json


def load_gltf(path: Path, staged: Mapping[Path, Path] | None = None) -> Document:
    """Returns the file with its images embedded, and nothing compressed or quantized.

    Every item of a list keeps its index: views that are no longer needed stay, as four zeros. Raises DrawlessError,
    which names the faulty place. `staged` maps streamed images that are not in place yet to their temporary files.
    """
    content, binary = read_asset(path)
    check_json(content)
    _check_sizes(content)
    document = Document(content, read_views(content, binary, path.parent), files=outside_files(content, path.parent),
                        gpu_bytes=buffer_bytes(content))
    outside, used = outside_views(content), used_views(content)
    used |= decode_draco(document)
    check_accessors(document)
    dequantize(document)
    check_uses(document)
    embed_images(document, path.parent, staged or {})
    _forget_storage(content)
    clear_unused(document, used - used_views(content), outside)
    return document


def _check_sizes(content: Json) -> None:
    """Views and accessors may overlap, so a small file can declare any amount."""
    views = accessors = unstored = 0
    for index, view in enumerate(content.get("bufferViews", ())):
        source = source_of(view)
        decoded = 0 if source is view else source["count"] * source["byteStride"]
        views, unstored = views + max(source["byteLength"], decoded), unstored + decoded
        check_size(f"The data up to bufferViews[{index}]", views, MAX_BYTES)
        check_size(f"Decoded, the data up to bufferViews[{index}]", unstored, MAX_UNSTORED_BYTES)
    for index, accessor in enumerate(content.get("accessors", ())):
        accessors += accessor["count"] * WIDTHS[accessor["type"]] * 4
        check_size(f"The data up to accessors[{index}]", accessors, MAX_BYTES)
        if "bufferView" not in accessor:
            unstored += accessor["count"] * element_size(accessor)
            check_size(f"Decoded, the data up to accessors[{index}]", unstored, MAX_UNSTORED_BYTES)


def _forget_storage(content: Json) -> None:
    """Removes what told how the bytes were stored. Document.write lays them out anew, in one buffer."""
    if "buffers" in content:
        del content["buffers"][1:]
        content["buffers"][0].pop("uri", None)
    for view in content.get("bufferViews", ()):
        for name in ("buffer", "byteOffset", "byteLength"):
            view.pop(name, None)
    for holder, key in follow(content, "extensions", "buffers/*/extensions", "bufferViews/*/extensions",
                              f"{PRIMITIVE}/extensions"):
        if DECODED & holder[key].keys():
            holder[key] = {name: value for name, value in holder[key].items() if name not in DECODED}
            if not holder[key]:
                del holder[key]
    for listing in ("extensionsUsed", "extensionsRequired"):
        if names := [name for name in content.pop(listing, ()) if name not in DECODED]:
            content[listing] = names
