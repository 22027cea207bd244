"""Reads what an impostor must show of a batch from the finished document, so that it needs no Blender."""

from contextlib import closing

import numpy as np

from ...core.arrays import Array
from ...core.lod.impostors import Primitive
from ...core.texture.basis import Basis
from ...core.texture.coding import decode
from ...core.texture.sampling import Sampler
from ...core.texture.shrinking import mipmaps
from ...errors import DrawlessError
from ...model.batches import Batch
from ...model.images import KTX2
from .document import Document, Json
from .level_images import loaded_image, sampler_of

# The extensions of a material that change little of a small, distant shape.
SLIGHT = {f"KHR_materials_{name}" for name in ("specular", "ior", "emissive_strength", "anisotropy")}
MOST_METAL = 0.25


def batch_primitives(document: Document, batch: Batch) -> tuple[list[Primitive], float]:
    """Returns an instanced batch's triangles by material, and their mean roughness.

    Raises DrawlessError if colours and normals are not enough to show them.
    """
    content = document.json
    node = next(each for each in reversed(content["nodes"]) if each.get("name") == batch.name)
    mesh = node["mesh"] if "mesh" in node else content["nodes"][node["children"][0]]["mesh"]
    primitives, roughnesses = [], []
    for primitive in content["meshes"][mesh]["primitives"]:
        material = content["materials"][primitive["material"]] if "material" in primitive else {}
        roughness, metalness = _surface(document, material.get("pbrMetallicRoughness", {}))
        faults = {"is blended": material.get("alphaMode") == "BLEND", "glows": any(material.get("emissiveFactor", ())),
                  "is a metal": metalness > MOST_METAL,
                  "has variants": "KHR_materials_variants" in primitive.get("extensions", ()),
                  **{f"uses {name}": name not in SLIGHT for name in material.get("extensions", ())}}
        if fault := next((text for text, holds in faults.items() if holds), None):
            raise DrawlessError(f"the material {material.get('name', 'with no name')} {fault}")
        primitives.append(_read(document, primitive, material))
        roughnesses.append(roughness)
    return primitives, float(np.average(roughnesses, weights=[
        np.linalg.norm(_face_normals(each.positions), axis=1).sum() + 1e-12 for each in primitives]))


def _surface(document: Document, pbr: Json) -> tuple[float, float]:
    """Returns the mean roughness and metalness."""
    info = pbr.get("metallicRoughnessTexture")
    means = _texels(document, info, False)[::4, ::4].mean(axis=(0, 1)) / 255 if info else np.ones(3)
    return pbr.get("roughnessFactor", 1) * means[1], pbr.get("metallicFactor", 1) * means[2]


def _read(document: Document, primitive: Json, material: Json) -> Primitive:
    corners, attributes = document.array(primitive["indices"]).reshape(-1, 3), primitive["attributes"]
    pbr, is_cutout = material.get("pbrMetallicRoughness", {}), material.get("alphaMode") == "MASK"

    def stream(name: str, default: Array) -> Array:
        return document.floats(attributes[name])[corners] if name in attributes else default

    positions = document.floats(attributes["POSITION"])[corners]
    colours = np.full((len(corners), 3, 4), pbr.get("baseColorFactor", (1, 1, 1, 1)), np.float32)
    tints = stream("COLOR_0", np.ones(4, np.float32))
    colours[..., :tints.shape[-1]] *= tints
    levels, sampler = [], Sampler()
    if info := pbr.get("baseColorTexture"):
        levels = mipmaps(_texels(document, info, is_cutout), "cutout" if is_cutout else "colour")
        sampler = sampler_of(document.json, document.json["textures"][info["index"]], info)
    uvs = stream(f"TEXCOORD_{sampler.uv_set}", np.zeros((len(corners), 3, 2), np.float32)) * (1, -1) + (0, 1)
    matrix = np.array(sampler.transform)
    return Primitive(positions, stream("NORMAL", _face_normals(positions)[:, None].repeat(3, axis=1)), colours,
                     (uvs @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32), levels, sampler,
                     material.get("alphaCutoff", 0.5) if is_cutout else None, material.get("doubleSided", False))


def _face_normals(positions: Array) -> Array:
    return np.cross(positions[:, 1] - positions[:, 0], positions[:, 2] - positions[:, 0])


def _texels(document: Document, info: Json, with_alpha: bool) -> Array:
    if (index := loaded_image(document.json, document.json["textures"][info["index"]])) is None:
        raise DrawlessError("one of its textures has no image")
    image = document.json["images"][index]
    try:
        if image.get("mimeType") != KTX2:
            return decode(document.views[image["bufferView"]], with_alpha)
        with closing(Basis()) as basis:
            return basis.decode(document.views[image["bufferView"]])[0]
    except DrawlessError as error:
        raise DrawlessError(f"the image {image.get('name', index)} is of no use: {error}") from error
