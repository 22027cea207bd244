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
MORPHING = -1  # stands for the accessor of colours that a morph changes

Tint = tuple[int | None, int | None]  # the accessors of the vertices' and the instances' colours, which multiply


def drop_needless_alpha(document: Document) -> dict[int, Json]:
    """Changes the document, and returns the changed materials by index, as they were.

    A material that a clip or an unknown extension may change stays as it is.
    """
    content = document.json
    marked = {index: material for index, material in enumerate(content.get("materials", ()))
              if material.get("alphaMode") in ("BLEND", "MASK")
              and material.get("extensions", {}).keys() <= KNOWN_EXTENSIONS}
    if not marked:
        return {}
    pointed, tints = Pins(content).pointed["materials"], _tints(content)

    @cache
    def least_alpha(accessor: int | None) -> float:
        if accessor is None or accessor == MORPHING:
            return float(accessor is None)
        is_rgba = content["accessors"][accessor]["type"] == "VEC4"
        return float(document.floats(accessor)[:, 3].min(initial=1)) if is_rgba else 1

    @cache
    def image_is_opaque(index: int) -> bool:
        data = document.views[content["images"][index]["bufferView"]]
        try:
            return bool((decode(data)[..., 3:] == 255).all()) if (known := is_opaque(data)) is None else known
        except DrawlessError:  # it is taken at its word
            return False

    def texture_is_opaque(texture: Json) -> bool:
        return texture.get("extensions", {}).keys() <= KNOWN_EXTENSIONS and all(
            map(image_is_opaque, texture_images(texture)))

    changed = {}
    for index, material in marked.items():
        if index in pointed or not tints.get(index):
            continue
        needed = material.get("alphaCutoff", 0.5) if material["alphaMode"] == "MASK" else 1 - ROUNDING
        factor, textures = _base_alpha(material)
        if needed <= 0 or (
                all(factor * least_alpha(own) * least_alpha(copies) >= needed for own, copies in tints[index])
                and all(texture_is_opaque(content["textures"][each["index"]]) for each in textures)):
            changed[index] = dict(material)
            del material["alphaMode"]
            material.pop("alphaCutoff", None)
    return changed


def _base_alpha(material: Json) -> tuple[float, list[Json]]:
    """Returns the least factor of the alpha and the textures that multiply it, in either of glTF's two models."""
    metal, gloss = material.get("pbrMetallicRoughness", {}), material.get("extensions", {}).get(SPECULAR_GLOSSINESS, {})
    factors = [each[3] for each in (metal.get("baseColorFactor"), gloss.get("diffuseFactor"))
               if isinstance(each, list) and len(each) == 4 and isinstance(each[3], int | float)]
    return min(factors, default=1), list(filter(None, (metal.get("baseColorTexture"), gloss.get("diffuseTexture"))))


def _tints(content: Json) -> dict[int, set[Tint]]:
    """Maps each material in use to the colours that tint it."""
    of_instances, tints = defaultdict(set), defaultdict[int, set[Tint]](set)
    for node in content.get("nodes", ()):
        of_instances[node.get("mesh")].add(
            node.get("extensions", {}).get(INSTANCING, {}).get("attributes", {}).get(INSTANCE_COLOUR))
    for number, mesh in enumerate(content.get("meshes", ())):
        for primitive in mesh["primitives"]:
            morphs = any("COLOR_0" in target for target in primitive.get("targets", ()))
            own = MORPHING if morphs else primitive["attributes"].get("COLOR_0")
            for index in _materials_of(primitive):
                tints[index] |= {(own, copies) for copies in of_instances[number] or [None]}
    return tints


def _materials_of(primitive: Json) -> Iterator[int]:
    mappings = primitive.get("extensions", {}).get(VARIANTS, {}).get("mappings", ())
    return (holder["material"] for holder in (primitive, *mappings) if "material" in holder)
