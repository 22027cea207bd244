"""Plain materials that follow a pattern come out as Blender's exporter writes them."""

import json
import random
import sys

import bpy
from builders import export, material, quad

from drawless.blender.export import gltf

CHANGES = {"Alpha": 0.5, "IOR": 1.2, "Emission Strength": 3, "Coat Weight": 0.3, "Transmission Weight": 1,
           "Sheen Weight": 0.5, "Specular IOR Level": 0.2}


def paints():
    chance = random.Random(1)
    for number in range(60):
        paint = material(f"Paint {number}")
        inputs = paint.node_tree.nodes["Principled BSDF"].inputs
        *colour, inputs["Metallic"].default_value, inputs["Roughness"].default_value = (
            chance.choice((0, 1)) if chance.random() < 0.1 else chance.random() for _ in range(5))
        inputs["Base Color"].default_value = *colour, 1
        if number % 2:
            name = chance.choice(list(CHANGES))
            inputs[name].default_value = CHANGES[name]
        if number % 7 == 0:
            paint["sound"] = number % 3
        paint.use_backface_culling = number % 5 == 0
        quad(at=(3 * number, 0, 0), material=paint)


def materials_by_place(raw):
    return [json.dumps(raw["materials"][each["material"]], sort_keys=True)
            for mesh in raw["meshes"] for each in mesh["primitives"]]


def test_they_equal_the_exporters_own(tmp_path, monkeypatch):
    paints()
    followed, following = [], gltf.following
    monkeypatch.setattr(gltf, "following", lambda *given: followed.append(given) or following(*given))
    ours = materials_by_place(export(tmp_path / "ours", "glb").read("glb").raw)
    assert len(followed) > 10
    followed.clear()
    # An add-on that extends the exporter must see every material.
    add_on = sys.modules[bpy.context.preferences.addons["io_scene_fbx"].module]
    monkeypatch.setattr(add_on, "glTF2ExportUserExtensions", [], raising=False)
    assert materials_by_place(export(tmp_path / "theirs", "glb").read("glb").raw) == ours and not followed
