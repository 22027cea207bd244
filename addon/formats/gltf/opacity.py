"""Makes a glTF material opaque if it is marked BLEND or MASK although nothing shows through it.

Many exporters mark every material so. Left as they are, such materials would neither merge nor hide anything.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from ...core.texture.coding import decode
from ...errors import DrawlessError
from ..image_alpha import is_opaque
from .document import Document, Json
from .primitives import INSTANCE_COLOUR
from .pruning import Pins
from .references import INSTANCING, KNOWN_EXTENSIONS, VARIANTS, texture_images

ROUNDING = 1 / 1024  # less than a step of an 8-bit alpha
SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"


def drop_needless_alpha(document: Document) -> None:
    """Changes the document. A material that a clip or an unknown extension may change stays as it is."""
    content = document.json
    marked = {index: material for index, material in enumerate(content.get("materials", ()))
              if material.get("alphaMode") in ("BLEND", "MASK")
              and material.get("extensions", {}).keys() <= KNOWN_EXTENSIONS}
    if not marked:
        return
    pointed, tints = Pins(content).pointed["materials"], _tints(content)

    @cache
    def least_alpha(accessor: int) -> float:
        is_rgba = content["accessors"][accessor]["type"] == "VEC4"
        return float(document.floats(accessor)[:, 3].min(initial=1)) if is_rgba else 1

    @cache
    def image_is_opaque(index: int) -> bool:
        data = document.views[content["images"][index]["bufferView"]]
        try:
            return bool((decode(data)[..., 3:] == 255).all()) if (known := is_opaque(data)) is None else known
        except DrawlessError:  # it is taken at its word
            return False

    for index, material in marked.items():
        if index in pointed or not tints.get(index):
            continue
        needed = material.get("alphaCutoff", 0.5) if material["alphaMode"] == "MASK" else 1 - ROUNDING
        factor, textures = _base_alpha(material)
        if needed <= 0 or (
                factor >= needed
                and all(accessor is None or (accessor >= 0 and factor * least_alpha(accessor) >= needed)
                        for accessor in tints[index])
                and all(image_is_opaque(image) for each in textures
                        for image in texture_images(content["textures"][each["index"]]))):
            del material["alphaMode"]
            material.pop("alphaCutoff", None)


def _base_alpha(material: Json) -> tuple[float, list[Json]]:
    """Returns the least factor of the alpha and the textures that multiply it, in either of glTF's two models."""
    metal, gloss = material.get("pbrMetallicRoughness", {}), material.get("extensions", {}).get(SPECULAR_GLOSSINESS, {})
    factors = [each[3] for each in (metal.get("baseColorFactor"), gloss.get("diffuseFactor"))
               if isinstance(each, list) and len(each) == 4 and isinstance(each[3], int | float)]
    return min(factors, default=1), list(filter(None, (metal.get("baseColorTexture"), gloss.get("diffuseTexture"))))


def _tints(content: Json) -> dict[int, set[int | None]]:
    """Maps each material in use to the accessors that tint it. None stands for no tint, and -1 for one that morphs."""
    of_instances, tints = defaultdict(set), defaultdict[int, set[int | None]](set)
    for node in content.get("nodes", ()):
        of_instances[node.get("mesh")].add(
            node.get("extensions", {}).get(INSTANCING, {}).get("attributes", {}).get(INSTANCE_COLOUR))
    for number, mesh in enumerate(content.get("meshes", ())):
        for primitive in mesh["primitives"]:
            morphs = {-1 for target in primitive.get("targets", ()) if "COLOR_0" in target}
            for index in _materials_of(primitive):
                tints[index] |= {primitive["attributes"].get("COLOR_0"), *of_instances[number], *morphs}
    return tints


def _materials_of(primitive: Json) -> Iterator[int]:
    mappings = primitive.get("extensions", {}).get(VARIANTS, {}).get("mappings", ())
    return (holder["material"] for holder in (primitive, *mappings) if "material" in holder)
