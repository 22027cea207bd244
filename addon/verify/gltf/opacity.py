"""Checks that nothing showed through the materials which the reader made opaque. It shares no test with the reader."""

import io
from collections.abc import Iterator

import numpy as np

from ...formats.gltf.document import Json
from ...formats.gltf.references import texture_images
from ...libraries import library
from .file import GltfFile
from .flattening import Drawn

LEAST_BLENDED_ALPHA = 254.5 / 255


def opacity_faults(source: GltfFile, drawn: Drawn, marked: dict[int, Json]) -> Iterator[str]:
    """Describes faces that were see-through. `marked` has the source's form of each material that became opaque."""
    count = len(source.json.get("materials", ())) + 1  # the last is for faces with none
    least, needed = np.ones(count), np.zeros(count)
    for index in marked.keys() & set(np.unique(drawn.materials).tolist()):
        material = marked[index]
        least[index] = _least_alpha(source, material)
        needed[index] = material.get("alphaCutoff", 0.5) if material["alphaMode"] == "MASK" else LEAST_BLENDED_ALPHA
    alphas = drawn.faces.streams["COLOR_0"][..., 3].min(axis=1).clip(0) * least[drawn.materials]
    if len(found := np.flatnonzero(alphas < needed[drawn.materials] - 1e-6)):
        yield drawn.faces.sentence("a see-through material that became opaque", found)


def _least_alpha(source: GltfFile, material: Json) -> float:
    gloss = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness")
    model, name = (gloss, "diffuse") if gloss else (material.get("pbrMetallicRoughness", {}), "baseColor")
    texture = source.json["textures"][model[f"{name}Texture"]["index"]] if f"{name}Texture" in model else {}
    factor = model.get(f"{name}Factor")
    return (factor[3] if isinstance(factor, list) and len(factor) == 4 else 1) * min(
        (_least_in_image(source.document.views[source.json["images"][image]["bufferView"]])
         for image in texture_images(texture)), default=1)


def _least_in_image(data: bytes | memoryview) -> float:
    """Returns an image's lowest alpha. One that Pillow cannot open, such as a KTX2, counts as opaque."""
    pillow = library("PIL.Image")
    try:
        with pillow.open(io.BytesIO(data)) as image:
            return np.asarray(image.convert("RGBA").getchannel("A")).min() / 255 if image.has_transparency_data else 1
    except (OSError, ValueError, SyntaxError, pillow.DecompressionBombError):
        return 1
