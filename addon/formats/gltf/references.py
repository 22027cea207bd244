"""Where a glTF document holds indices into its lists."""

from collections.abc import Iterator
from typing import Any

from .document import MESHOPT_EXTENSION, Json

PRIMITIVE = "meshes/*/primitives/*"
VARIANTS = "KHR_materials_variants"
LIGHTS, POINTER = "KHR_lights_punctual", "KHR_animation_pointer"
INSTANCING = "EXT_mesh_gpu_instancing"
LODS, LOD_ERROR = "DRAWLESS_lods", "lod_error"  # an extension of primitives, and one of the asset's extras
FILES = "DRAWLESS_files"  # an extension of the document, which holds the side files
STREAMED, TRANSCODER, WALK = "streamed_images", "transcoder", "drawless_walk"  # among the asset's extras
LOD_INDICES = f"{PRIMITIVE}/extensions/{LODS}/indices"
DRACO, QUANTIZATION = "KHR_draco_mesh_compression", "KHR_mesh_quantization"
MESHOPT = (MESHOPT_EXTENSION, "KHR_meshopt_compression")
IMAGE_EXTENSIONS = {"image/webp": "EXT_texture_webp", "image/avif": "EXT_texture_avif",
                    "image/ktx2": "KHR_texture_basisu", "image/vnd-ms.dds": "MSFT_texture_dds"}

# For each list, the paths that lead to indices into it. * is every member, and ** every texture info below.
# No list is pointed into from one that comes after it.
REFERENCES = {
    "scenes": ["scene"],
    "nodes": ["scenes/*/nodes/*", "nodes/*/children/*", "skins/*/joints/*", "skins/*/skeleton",
              "animations/*/channels/*/target/node"],
    "cameras": ["nodes/*/camera"],
    "skins": ["nodes/*/skin"],
    "meshes": ["nodes/*/mesh"],
    "materials": [f"{PRIMITIVE}/material", f"{PRIMITIVE}/extensions/{VARIANTS}/mappings/*/material"],
    "textures": ["materials/*/**/index"],
    "samplers": ["textures/*/sampler"],
    "images": ["textures/*/source", *(f"textures/*/extensions/{name}/source" for name in IMAGE_EXTENSIONS.values())],
    "accessors": [f"{PRIMITIVE}/attributes/*", f"{PRIMITIVE}/indices", f"{PRIMITIVE}/targets/*/*",
                  "skins/*/inverseBindMatrices", "animations/*/samplers/*/input", "animations/*/samplers/*/output",
                  f"nodes/*/extensions/{INSTANCING}/attributes/*", LOD_INDICES],
    "bufferViews": ["accessors/*/bufferView", "accessors/*/sparse/indices/bufferView",
                    "accessors/*/sparse/values/bufferView", "images/*/bufferView"],
}
# The extensions that hold no index into those lists but the ones above.
KNOWN_EXTENSIONS = {
    VARIANTS, INSTANCING, LODS, *IMAGE_EXTENSIONS.values(),
    "KHR_texture_transform", LIGHTS, POINTER, "KHR_node_visibility", "KHR_xmp_json_ld",
    "KHR_node_selectability", "KHR_node_hoverability", "EXT_materials_bump", *(f"KHR_materials_{name}" for name in (
        "anisotropy", "clearcoat", "diffuse_transmission", "dispersion", "emissive_strength", "ior", "iridescence",
        "pbrSpecularGlossiness", "sheen", "specular", "transmission", "unlit", "volume"))}


def places(content: Json, kind: str) -> list[tuple[Any, Any]]:
    """Each index into one list, as the object or list that holds it and its key there."""
    return follow(content, *REFERENCES[kind])


def follow(content: Json, *paths: str) -> list[tuple[Any, Any]]:
    return [place for path in paths for place in _follow(content, path.split("/"))]


def texture_infos(material: Json) -> Iterator[Json]:
    return (info for _, info in named_texture_infos(material))


def named_texture_infos(material: Json) -> Iterator[tuple[str, Json]]:
    for name, inner in material.items():
        if isinstance(inner, dict) and name != "extras":
            if name.endswith("Texture") and "index" in inner:
                yield name, inner
            else:
                yield from named_texture_infos(inner)


def animated_pointers(content: Json) -> list[str]:
    """Returns the JSON pointers of the properties that clips animate."""
    return [holder[key] for holder, key in follow(
        content, f"animations/*/channels/*/target/extensions/{POINTER}/pointer")]


def texture_images(texture: Json) -> list[int]:
    return [holder[key] for holder, key in places({"textures": [texture]}, "images")]


def _follow(content: Json, path: list[str]) -> list[tuple[Any, Any]]:
    holders: list[Any] = [content]
    for step in path[:-1]:
        if step == "**":
            holders = [info for holder in holders for info in texture_infos(holder)]
        elif step == "*":
            holders = [each for holder in holders for each in (holder if isinstance(holder, list) else holder.values())]
        else:
            holders = [holder[step] for holder in holders if step in holder]
    if path[-1] != "*":
        return [(holder, path[-1]) for holder in holders if path[-1] in holder]
    return [(holder, key) for holder in holders for key in (range(len(holder)) if isinstance(holder, list) else holder)]
