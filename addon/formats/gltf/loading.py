"""Loads a .glb or .gltf file as a plain and sound Document, which a reader may trust to follow the specification."""

from pathlib import Path

from .document import Document
from .files import gltf_files, read_asset, read_uri

__all__ = ["gltf_files", "load_gltf"]


def load_gltf(path: Path) -> Document:
    content, binary = read_asset(path)
    buffers = [read_uri(buffer["uri"], path.parent) if "uri" in buffer else binary or memoryview(b"")
               for buffer in content.get("buffers", ())]
    document = Document(content, [buffers[view["buffer"]][view.get("byteOffset", 0):][:view["byteLength"]]
                                  for view in content.get("bufferViews", ())])
    for image in content.get("images", ()):
        if "uri" in image:
            data = read_uri(image.pop("uri"), path.parent)
            image |= {"bufferView": document.add_view(data),
                      "mimeType": "image/png" if data[0] == 137 else "image/jpeg"}
    return document
