"""Shows a result's batches lit by their lightmaps alone, as an engine draws them.

The view is a copy of each material in the object's own slot. The meshes keep their materials, so nothing is lost.
"""

from typing import Any

import bpy
from bpy.types import Image, Material, Object, Scene

from ...core.mesh.streams import LIGHTMAP_SLOT
from ..materials.for_baking import editable_copy
from ..materials.lightmap_images import IMAGE
from ..result_record import BATCHES, MADE, RECORD, listed
from ..temporary import Generated

VIEW = "drawless_baked_light"  # on a material that is only this view
COLOUR_INPUTS = {"BSDF_PRINCIPLED": "Base Color", "BSDF_DIFFUSE": "Color", "BSDF_GLOSSY": "Color"}


def lit_batches(result: Scene | None) -> list[Object]:
    return [item for item in listed(result, BATCHES) if item.get(IMAGE) and len(item.data.uv_layers) > LIGHTMAP_SLOT]


def shows_baked_light(result: Scene | None) -> bool:
    return any(slot.material and VIEW in slot.material for item in lit_batches(result) for slot in item.material_slots)


def show_baked_light(result: Scene, shown: bool) -> None:
    generated = Generated()
    views: dict[object, Material] = {}
    earlier = set()
    for item in lit_batches(result):
        if shown and not item.material_slots:
            item.data.materials.append(None)
        for slot in item.material_slots:
            if slot.material and VIEW in slot.material:
                earlier.add(slot.material)
                slot.material, slot.link = None, "DATA"
            if shown:
                key = (slot.material, item[IMAGE], item.data.uv_layers[LIGHTMAP_SLOT].name)
                if key not in views:
                    views[key] = _lit_copy(*key, generated)
                slot.link, slot.material = "OBJECT", views[key]
    result[RECORD][MADE] = [block for block in listed(result, MADE) if block not in earlier] + list(generated.names)
    bpy.data.batch_remove(earlier)


def _lit_copy(material: Material | None, image: Image, layer: str, generated: Generated) -> Material:
    copy, _ = editable_copy(material, generated)
    copy.name = f"{material.name if material else 'Default'} (baked light)"
    copy[VIEW] = True
    copy.cycles.emission_sampling = "NONE"
    _light_from(copy.node_tree, image, layer, generated)
    return copy


def _light_from(tree: Any, image: Image, layer: str, generated: Generated) -> None:
    """Makes each surface shader emit its colour times the lightmap, and take no other light."""
    def link(source: Any, target: Any) -> None:
        if source.is_linked:
            tree.links.new(source.links[0].from_socket, target)
        else:
            target.default_value = source.default_value

    def node(kind: str, *inputs: Any, **attributes: object) -> Any:
        made = tree.nodes.new(f"ShaderNode{kind}")
        for name, value in attributes.items():
            setattr(made, name, value)
        for source, target in zip(inputs, made.inputs):
            if source and source.is_output:
                tree.links.new(source, target)
            elif source:
                link(source, target)
        return made.outputs[0]

    for shader in list(tree.nodes):
        if getattr(shader, "node_tree", None) and any(socket.type == "SHADER" for socket in shader.outputs):
            shader.node_tree = generated.add(shader.node_tree.copy())
            _light_from(shader.node_tree, image, layer, generated)
        elif shader.type in COLOUR_INPUTS and shader.outputs[0].is_linked:
            targets = [each.to_socket for each in shader.outputs[0].links]
            light = node("TexImage", node("UVMap", uv_map=layer), image=image, extension="EXTEND")
            lit = node("MixRGB", None, shader.inputs[COLOUR_INPUTS[shader.type]], light, blend_type="MULTIPLY")
            lit.node.inputs[0].default_value = 1
            result = node("Emission", lit)
            if shader.type == "BSDF_PRINCIPLED":
                glow = node("Emission", shader.inputs["Emission Color"], shader.inputs["Emission Strength"])
                solid = node("AddShader", result, glow)
                result = node("MixShader", shader.inputs["Alpha"], node("BsdfTransparent"), solid)
            for target in targets:
                tree.links.new(result, target)
