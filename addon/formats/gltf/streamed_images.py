"""Writes the files that drawless.js fetches for a GLB's images: those that are streamed, and the KTX2 transcoder."""

from collections.abc import Sequence
from urllib.parse import quote

import numpy as np

from ...core.mesh.geometry import y_up
from ...libraries import npm_file
from ...model.images import KTX2, SUFFIXES, LevelImage, digest_of
from ...outputs import Outputs
from ...settings.engines import Engine
from ..texture_folder import TextureFolder
from .document import Document, Json, add_extras
from .images import list_image_extensions, settle_sources
from .references import STREAMED, TRANSCODER

TRANSCODER_FILES = "basis_transcoder.js", "basis_transcoder.wasm"  # three.js knows them by these names


def with_image_files(document: Document, images: Sequence[LevelImage], engine: Engine, outputs: Outputs) -> Document:
    """Returns a copy of the document with previews in place of the streamed images. It may be compressed already."""
    streamed = {image.digest: image for image in images if image.preview}
    needs_transcoder = engine.textures.needs_transcoder and any(image.mime_type == KTX2 for image in images)
    if not (streamed or needs_transcoder):
        return document
    document, folder = document.copy(), TextureFolder(outputs)
    if needs_transcoder:
        for name in TRANSCODER_FILES:
            data = npm_file("basis-transcoder", f"examples/jsm/libs/basis/{name}")
            outputs.stage(folder.claim(name)).write_bytes(data)
        add_extras(document.json["asset"], **{TRANSCODER: f"{quote(folder.folder.name)}/"})
    if streamed:
        add_extras(document.json["asset"], **{STREAMED: _stream(document, streamed, folder)})
    return document


def _stream(document: Document, streamed: dict[bytes, LevelImage], folder: TextureFolder) -> Json:
    """Moves the images out, and returns their table: each one's file, and the order in which each place wants them."""
    content, entries, shares = document.json, [], []
    for index, entry in enumerate(content["images"]):
        if (image := streamed.get(digest_of(document.views[entry["bufferView"]]))) and (preview := image.preview):
            # With its digest in the name, no cache can serve the image of another export.
            path = folder.free_path(f"{image.name[:40]}-{image.digest.hex()[:8]}",
                                    SUFFIXES.get(image.mime_type or "", ""))
            folder.outputs.stage(path).write_bytes(image.data if len(preview.places) else b"")
            document.views[entry["bufferView"]], entry["mimeType"] = memoryview(preview.data), preview.mime_type
            entries.append({"image": index, "uri": quote(f"{folder.folder.name}/{path.name}")})
            shares.append(preview.shares * (1 + image.is_srgb))  # colours show the most
            places = preview.places
    for texture in content["textures"]:
        settle_sources(content, texture, set())
    list_image_extensions(content)
    return {"images": entries, "places": [
        {"eye": eye, "images": np.argsort(-own, kind="stable")[:np.count_nonzero(own)].tolist()}
        for eye, own in zip(y_up(places).round(1).tolist(), np.transpose(shares))]}
