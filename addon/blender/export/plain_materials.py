"""Derives plain materials from one that differs only in its factors, since the glTF exporter takes 2 ms for each.

A plain material is one Principled BSDF with nothing linked into it, as CAD and OBJ files have by the thousand.
"""

import copy
import sys
from collections.abc import Hashable, Iterable

import bpy
from bpy.types import Material

from ...formats.gltf.document import Json
from ...formats.gltf.translation import Use
from ..compat import node_tree
from ..materials.equality import settings_of, value_of
from ..materials.library import Materials
from ..properties import exported_properties

COLOUR, FACTORS = "Base Color", {"Metallic": "metallicFactor", "Roughness": "roughnessFactor"}
EXPORTER_HOOKS = ("glTF2ExportUserExtension", "glTF2ExportUserExtensions")


def patterns(library: Materials, uses: Iterable[Use]) -> dict[Use, Use]:
    """Maps each use that need not be exported to the earlier use from whose material it can be derived."""
    if any(hasattr(sys.modules.get(addon.module), hook) for addon in bpy.context.preferences.addons
           for hook in EXPORTER_HOOKS):  # such an add-on may add anything to any material
        return {}
    firsts: dict[Hashable, Use] = {}
    found = {use: firsts.setdefault((outline, use.layers), use) for use in uses
             if (outline := _outline(library.showing(use.surface)))}
    return {use: first for use, first in found.items() if use != first}


def following(pattern: Json, material: Material) -> Json:
    """Returns the material in glTF's terms: a copy of the exported `pattern` with its own name and factors."""
    exported = copy.deepcopy(pattern) | {"name": material.name}
    inputs, model = material.node_tree.links[0].from_node.inputs, exported.get("pbrMetallicRoughness", {})
    for channel, value in enumerate(inputs[COLOUR].default_value[:3]):
        if _is_written_as_is(value):
            model["baseColorFactor"][channel] = value
    model |= {field: value for name, field in FACTORS.items() if _is_written_as_is(value := inputs[name].default_value)}
    return exported


def _outline(material: Material | None) -> Hashable:
    """Returns a key for all of a plain material but its name and the factors that `following` sets, or else None."""
    if not (material and (tree := node_tree(material)) and len(tree.nodes) == 2 and len(tree.links) == 1):
        return None
    link = tree.links[0]
    shader, output = link.from_node, link.to_node
    if ((shader.type, output.type, link.to_socket.identifier) != ("BSDF_PRINCIPLED", "OUTPUT_MATERIAL", "Surface")
            or shader.mute or output.mute or link.is_muted or output.target != "ALL"):
        return None
    values = {socket.identifier: value_of(socket) for socket in shader.inputs}
    factors = (*shader.inputs[COLOUR].default_value[:3], *(shader.inputs[name].default_value for name in FACTORS))
    return (*(None if _is_written_as_is(value) else value for value in factors),
            *(value for name, value in values.items() if name != COLOUR and name not in FACTORS),
            settings_of(shader), settings_of(material), repr(exported_properties(material)))


def _is_written_as_is(factor: float) -> bool:
    """Tells whether the exporter writes a factor unchanged. It clamps the others, and leaves out defaults."""
    return 0 < factor < 1
