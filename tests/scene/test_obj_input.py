"""OBJ and MTL files as people and Windows save them."""

import json

import bpy
import builders as make
import numpy as np
import pytest

from drawless.batch.cli import main
from drawless.blender.dependencies import dependencies
from drawless.blender.loading import load
from drawless.errors import DrawlessError

OBJ = ("mtllib paints.mtl\no Würfel\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nvt 0 0\n"
       "usemtl Grün\nf 1/1 2/1 3/1\nusemtl Brick\nf 2/1 4/1 3/1\nusemtl Plain\nf 1/1 2/1 4/1\n")
MTL = "newmtl Grün\nKd 0.25 0.5 0.25\n\nnewmtl Plain\nKd 0.5 0.5 0.5\nnewmtl Brick\nmap_Kd -s 2 2 1 tex/red brick.png\n"


def write(folder, obj=OBJ, mtl=MTL):
    (folder / "tex").mkdir()
    make.image("red brick", folder=folder / "tex")
    for name, content in (("level.obj", obj), ("paints.mtl", mtl)):
        if content is not None:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "level.obj"


@pytest.mark.parametrize("change", [
    {},
    {"mtl": MTL.encode("utf-8-sig")},
    {"obj": OBJ.encode("utf-8-sig")},
    {"obj": OBJ.replace("\n", "\r\n"), "mtl": MTL.replace("\n", " \r\n")},
    {"obj": OBJ.replace("\n", "\r"), "mtl": MTL.replace("\n", "\r")},
    {"obj": OBJ.replace("paints.mtl", "Paints.MTL")},
    {"obj": OBJ.replace("paints.mtl", '".\\paints.mtl"')},
    {"obj": OBJ.replace("paints.mtl", "C:\\Users\\me\\paints.mtl")},
    {"obj": OBJ.replace("paints.mtl", "paints.mtl paints.mtl")},
    {"mtl": MTL.replace("tex/", "tex\\")},
    {"mtl": MTL.replace("tex/red brick.png", '"TEX\\\\Red Brick.PNG"')},
    {"mtl": MTL.replace("map_Kd", "\tmap_kd").replace("Kd ", "kd\t")},
    {"mtl": MTL.replace("Kd 0.5 0.5 0.5", "Kd 0.5").replace(".png", ".png # bricks, red")},
    {"mtl": "# © 1,5\n".encode("cp1252") + MTL.encode(), "obj": "# Größe\n".encode("cp1252") + OBJ.encode()},
    {"obj": OBJ.replace("v 1 0", "\ufeffv 1 0").replace("vt 0 0", "vt 0 0 # é\nmtllib ")},
    {"obj": OBJ.replace("v 1 0 0", "v\t+1.e+00  \\\n .0 -0E-3#note")},
], ids=range(16))
def test_it_is_read_as_a_clean_one(tmp_path, change):
    path = write(tmp_path, **change)
    assert load(path) == []
    assert {tmp_path / "paints.mtl", tmp_path / "tex/red brick.png"} <= dependencies(path)
    assert len(bpy.data.objects["Würfel"].data.vertices) == 4
    assert list(bpy.data.objects["Würfel"].data.materials.keys()) == ["Grün", "Brick", "Plain"]
    result = make.export(tmp_path / "out")
    materials = {material["name"]: material for material in result.read("glb").raw["materials"]}
    assert materials["Grün"]["pbrMetallicRoughness"]["baseColorFactor"] == [0.25, 0.5, 0.25, 1]
    assert materials["Plain"]["pbrMetallicRoughness"]["baseColorFactor"] == [0.5, 0.5, 0.5, 1]
    texture = materials["Brick"]["pbrMetallicRoughness"]["baseColorTexture"]
    assert texture["extensions"]["KHR_texture_transform"]["scale"] == [2, 2] and result.report["warnings"] == []


@pytest.mark.parametrize(("change", "message"), [
    ({"mtl": MTL.encode("utf-16")}, "paints.mtl is in UTF-16"),
    ({"mtl": MTL.encode("utf-16-be")}, "paints.mtl is in UTF-16"),
    ({"obj": OBJ.encode("utf-16")}, "level.obj is in UTF-16"),
    ({"mtl": MTL.encode("cp1252")}, r"paints.mtl .*code page: 'newmtl Gr\?n'"),
    ({"obj": OBJ.encode("cp1252")}, r"level.obj .*code page: 'o W\?rfel'"),
    ({"mtl": MTL.replace("0.", "0,")}, "paints.mtl needs decimal points.*Kd 0,25"),
    ({"mtl": MTL.replace("-s 2", "-s 2,5")}, "paints.mtl needs decimal points"),
    ({"obj": OBJ + "v 0 0 0\n" * 9000 + "v 0,5 0 0\n"}, "level.obj needs decimal points"),
    ({"mtl": "version https://git-lfs.github.com/spec/v1\n"}, "paints.mtl is a Git LFS pointer"),
    ({"obj": OBJ.replace("v 1 0", "v \u22121 0")}, r"no number: 'v \\u22121 0 0'"),
    ({"obj": OBJ.replace("v 1 0", "v\u00a01 0")}, r"no number: 'v\\xa01 0 0'"),
    ({"obj": OBJ.replace("v 1 0 0", "v 1 0")}, "without three numbers: 'v 1 0'"),
    ({"obj": OBJ.replace("v 1 0 0", "v 1 0 # 0")}, "without three numbers"),
    ({"obj": OBJ.replace("v 1 0 0", "v 1 0-1 0")}, "without three numbers"),
], ids=range(14))
def test_what_would_be_misread_is_refused_with_the_cause(tmp_path, change, message):
    with pytest.raises(DrawlessError, match=message):
        load(write(tmp_path, **change))


@pytest.mark.parametrize(("mtl", "message"), [
    (None, "The material library paints.mtl is missing."),
    (MTL.replace("newmtl Brick", "newmtl Stone"), "No material library defines Brick"),
    (MTL.replace("red brick", "gone"), "({}) is missing. It is used by Würfel."),
], ids=range(3))
def test_what_is_missing_is_in_the_report(tmp_path, mtl, message):
    assert main([str(write(tmp_path, mtl=mtl)), "-o", str(tmp_path / "out")]) == 0
    warning = json.loads((tmp_path / "out/level.report.json").read_bytes())["warnings"][0]
    assert message.format(tmp_path / "tex/gone.png") in warning


@pytest.mark.parametrize(("lines", "alpha"), [("Tr 0.75", 0.25), ("Tr 0.75\nd 0.5", 0.5), ("Tr 1", 1), ("Tr 0.0", 1)])
def test_transparency_may_be_given_as_tr(tmp_path, lines, alpha):
    load(write(tmp_path, mtl=MTL.replace("newmtl Plain", f"newmtl Plain\n{lines}")))
    assert make.principled(bpy.data.materials["Plain"]).inputs["Alpha"].default_value == alpha


def test_groups_are_the_objects_of_a_file_that_names_none(tmp_path):
    load(write(tmp_path, obj=OBJ.replace("o Würfel", "g default").replace("usemtl", "g")))
    result = make.export(tmp_path, keep=["Brick"])
    assert list(result.kept) == ["Brick"] and result.merged == [["Grün", "Plain"]]


def test_groups_inside_an_object_are_its_children(tmp_path):
    text = ("mtllib paints.mtl\no House\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n"
            "usemtl Plain\ng Wall\nf 1 2 3\ng Door\nf 1 2 4\n"
            "o Shed\nf 1 3 4\ng Roof\nf 2 3 4\ng Gate\nf -1 -2 -3\n")
    assert load(write(tmp_path, obj=text)) == []
    assert {item.name: item.parent and item.parent.name for item in bpy.data.objects} == {
        "House": None, "Wall": "House", "Door": "House", "Shed": None, "Roof": "Shed", "Gate": "Shed"}
    result = make.export(tmp_path, keep=["Door", "Shed"])
    assert result.merged == [["Wall"]] and result.report["batches"][0]["materials"] == ["Plain"]
    contents = result.read("glb")
    assert contents.mesh("Door").materials == contents.mesh("Gate").materials == contents.batches[0].materials
    assert np.allclose(contents.mesh("Gate").centroids, contents.mesh("Roof").centroids)
    assert np.allclose(contents.mesh("Roof").centroids, [(1 / 3, -1 / 3, 1 / 3)])


def test_both_sides_of_a_face_stay(tmp_path):
    assert load(write(tmp_path, obj=OBJ + "f 3 2 1\n")) == []
    for kind in ("glb", "fbx"):
        assert sorted(make.export(tmp_path, kind).read(kind).batches[0].face_normals[:, 1].round()) == [-1, -1, -1, 1]


def test_what_is_left_out_is_named(tmp_path):
    warnings = load(write(tmp_path, obj=OBJ + "f 1 2 9\nf 1 2\nf 1 1 2\nsurf 0 1 0 1 1 2 3 4\n"))
    assert "free-form surfaces" in warnings[0] and "3 of the 6 faces in level.obj are left out" in warnings[1]
    assert len(make.export(tmp_path).read("glb").batches[0].positions) == 3


@pytest.mark.parametrize("colours", [("255 0 51", "0 1 0"), ("255.00 0.00 51.00 255", "0 1 0 255"),
                                     ("1 0 0.2", "0 0.00392 0")])
def test_vertex_colours_may_be_bytes(tmp_path, colours):
    (tmp_path / "scan.obj").write_text("v 0 0 0 {0}\nv 1 0 0 {0}\nv 0 1 0 {1}\nf 1 2 3\n".format(*colours))
    load(tmp_path / "scan.obj")
    first, _, last = (each.color_srgb[:3] for each in bpy.data.meshes[0].color_attributes[0].data)
    assert first + last == pytest.approx((1, 0, 0.2, 0, 1 / 255, 0), abs=1e-3)


@pytest.mark.parametrize("number", ["nan", "-nan(ind)", "inf", "1.#QNAN", "-1.#IND00", "1.#INF00e+000"])
def test_faces_at_a_position_that_is_no_number_are_left_out_with_a_warning(tmp_path, number):
    load(write(tmp_path, OBJ.replace("v 1 1 0", f"v 1 {number} 0")))
    result = make.export(tmp_path / "out", "glb")
    assert len(result.read("glb").all("positions")) == 1 and "2 triangles are left out" in result.report["warnings"][0]
