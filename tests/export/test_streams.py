"""A scene's own attributes, mesh properties and tangents reach the files, from batches and from kept objects."""

import bpy
import numpy as np
import pytest
from builders import QUAD, add, cube, export, feed, image, material, mesh, principled
from gltf_levels import Output

from drawless.formats.gltf.loading import load_gltf


def parsed(result):
    return Output(result.path("glb"), result.report, load_gltf(result.path("glb")))


@pytest.mark.parametrize(("kind", "domain", "field", "values"), [
    ("INT", "POINT", "value", [7, 900_001]), ("FLOAT", "FACE", "value", [0.25, -3]),
    ("FLOAT_VECTOR", "CORNER", "vector", [[1, 2, 3], [4, 5, 6]])])
def test_an_attribute_survives_in_glb_and_blend_and_fbx_names_its_loss(tmp_path, kind, domain, field, values):
    for name, x, value in (("Left", 0, values[0]), ("Right", 10, values[1]), ("Kept", 20, values[1])):
        for each in cube(name, (x, 0, 0)).data.attributes.new("house", kind, domain).data:
            setattr(each, field, value)
    cube("Plain", (30, 0, 0))
    result = export(tmp_path, "glb", "fbx", "blend", keep="Kept")
    assert result.merged == [["Left", "Right"], ["Plain"]]
    (batch,) = (each["name"] for each in result.report["batches"] if "Left" in each["sources"])
    assert parsed(result).along_x(batch, "_HOUSE") == values and parsed(result).along_x("Kept", "_HOUSE") == values[1:]
    (warning,) = result.report["warnings"]
    assert all(word in warning for word in ("FBX", "house", "Left", "Kept"))
    result.read("blend")
    found = [getattr(each, field) for each in bpy.data.objects[batch].data.attributes["house"].data]
    assert np.unique(found, axis=0).tolist() == sorted(values)


def test_mesh_properties_join_the_key_and_go_with_the_faces(tmp_path):
    for x, sound in enumerate(("wood", "wood", "stone")):
        cube(f"Floor{x}", (3 * x, 0, 0)).data["sound"] = sound
    result = export(tmp_path, "glb", "fbx", "blend")
    assert result.merged == [["Floor0", "Floor1"], ["Floor2"]]
    expected = {each["name"]: "stone" if "Floor2" in each["sources"] else "wood" for each in result.report["batches"]}
    content = result.read("glb").raw
    assert {node["name"]: content["meshes"][node["mesh"]]["extras"]["sound"] for node in content["nodes"]} == expected
    geometries = result.read("fbx").raw.all("Objects")[0].all("Geometry")
    assert {each.label: each.properties("U")["sound"] for each in geometries} == expected
    result.read("blend")
    assert {item.name: item.data["sound"] for item in bpy.context.scene.objects} == expected


@pytest.mark.parametrize("layer", ["UVMap", "Detail"])
def test_tangents_are_written_where_an_engine_would_compute_others(tmp_path, layer):
    bumpy = material("Bumpy")
    bumps = feed(principled(bumpy).inputs["Normal"], "ShaderNodeNormalMap", uv_map=layer)
    texture = feed(bumps.inputs["Color"], "ShaderNodeTexImage", image=image())
    feed(texture.inputs["Vector"], "ShaderNodeUVMap", uv_map=layer)
    feed(principled(bumpy).inputs["Base Color"], "ShaderNodeTexImage", image=image("Colour"))
    data = mesh(QUAD, [bumpy], ("UVMap", "Detail"))
    for loop, uv in zip(data.loops, data.uv_layers["Detail"].uv):
        uv.vector = data.vertices[loop.vertex_index].co.yx
    add("Floor", data)
    data.calc_tangents(uvmap=layer)
    x, y, z, sign = *data.loops[0].tangent, data.loops[0].bitangent_sign
    out = parsed(export(tmp_path))
    if layer == "UVMap":
        assert "TANGENT" not in out.primitives("Batch_001")[0]["attributes"]
    else:
        assert np.allclose(out.corners("Batch_001", "TANGENT"), (x, z, -y, sign), atol=1e-4)


def test_meshes_that_differ_only_in_their_loose_edges_stay_different(tmp_path):
    for name, end in (("Short", 1), ("Long", 2)):
        data = bpy.data.meshes.new(name)
        data.from_pydata([(0, 0, 0), (1, 0, 0), (5, 0, 0)], [(0, end)], [])
        add(name, data, drawless_keep=True)
    out = parsed(export(tmp_path))
    assert [out.corners(name, "POSITION")[:2, 0].tolist() for name in ("Short", "Long")] == [[0, 1], [0, 5]]
