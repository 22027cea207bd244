"""Names what a glTF document holds and other formats do not get."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ...model.report import some
from ..stream_losses import FORMAT_NAMES
from .document import Json
from .nodes import default_scene
from .references import INSTANCING, LIGHTS, LODS

# The extensions that reach a .blend file through Blender's importer, and those that reach FBX and OBJ from there.
IN_BLEND = {LIGHTS, INSTANCING, "KHR_texture_transform", "EXT_texture_webp", *(f"KHR_materials_{name}" for name in (
    "anisotropy", "clearcoat", "emissive_strength", "ior", "pbrSpecularGlossiness", "sheen", "specular", "transmission",
    "unlit", "variants", "volume"))}
IN_FBX = {LIGHTS, INSTANCING, "KHR_texture_transform", "EXT_texture_webp", "KHR_materials_emissive_strength",
          "KHR_materials_specular"}
HELD = {"blend": IN_BLEND, "fbx": IN_FBX, "obj": IN_FBX | {"KHR_materials_ior"}}


def losses(content: Json, extension: str) -> Iterator[str]:
    """`extension` is the format's."""
    holders = defaultdict(list)
    for kind in ("nodes", "meshes", "materials", "animations", "scenes"):
        for number, item in enumerate(content.get(kind, ())):
            for name in dict.fromkeys(_extensions_in(item)):
                holders[name].append(item.get("name") or f"{kind}[{number}]")
    for name in content.get("extensions", ()):
        holders[name] = holders[name] or ["the file"]
    lost = [(name, users) for name, users in holders.items() if name not in (*HELD[extension], LODS)]
    if others := [scene.get("name") or f"scenes[{number}]" for number, scene in enumerate(content["scenes"])
                  if scene is not default_scene(content)]:
        lost.append(("the further scenes", others))
    if notice := content["asset"].get("copyright"):
        lost.append(("the copyright notice", [str(notice)]))
    for what, names in lost:
        yield f"The {FORMAT_NAMES[extension]} file lacks {what} ({some(names)}), which GLB would hold."


def _extensions_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value.get("extensions", ())
        value = [inner for name, inner in value.items() if name not in ("extras", "extensions")]
    for inner in value if isinstance(value, list) else ():
        yield from _extensions_in(inner)
