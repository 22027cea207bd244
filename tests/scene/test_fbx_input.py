"""FBX files as inputs: what Blender's importers drop is in the outputs."""

import bpy
import builders as make
import exported
import numpy as np
import pytest

from drawless.blender.compat import READS_ANY_FBX, assign_action, slots_of
from drawless.blender.loading import load
from drawless.errors import DrawlessError

TICKS = 46_186_158_000
any_fbx = pytest.mark.skipif(not READS_ANY_FBX, reason="this Blender reads no ASCII FBX")


def convert(path, folder, **options):
    assert load(path) == []
    return make.export(folder / "out", "fbx", "glb", **options)


def saved(folder, **options):
    bpy.ops.export_scene.fbx(filepath=str(folder / "in.fbx"), use_custom_props=True, **options)
    return folder / "in.fbx"


def records(result, kind):
    return result.read("fbx").raw.all("Objects")[0].all(kind)


def lengths(result):
    """Of each clip, in seconds, which both formats must agree on."""
    spans = {stack.label: stack.properties() for stack in records(result, "AnimationStack")}
    in_fbx = {name: (span["LocalStop"] - span["LocalStart"]) / TICKS for name, span in spans.items()}
    glb = result.read("glb").raw
    assert in_fbx == pytest.approx({
        clip["name"]: max(glb["accessors"][sampler["input"]]["max"][0] for sampler in clip["samplers"])
        for clip in glb.get("animations", ())}, abs=1e-4)
    return in_fbx


def ends(result):
    """By clip and node: where its translation ends, in Blender's axes."""
    glb, data = result.read("glb").raw, result.path("glb").read_bytes()
    binary = data[28 + int.from_bytes(data[12:16], "little"):]
    return {(clip["name"], glb["nodes"][channel["target"]["node"]]["name"]): tuple(np.round(
        exported.Z_UP[:3, :3] @ exported._accessor(glb, binary, clip["samplers"][channel["sampler"]]["output"])[-1], 3))
        for clip in glb["animations"] for channel in clip["channels"] if channel["target"].get("path") == "translation"}


def hidden(result):
    in_fbx = {model.label for model in records(result, "Model") if model.properties().get("Visibility") == 0}
    assert in_fbx == {node["name"] for node in result.read("glb").raw["nodes"]
                      if node.get("extensions", {}).get("KHR_node_visibility") == {"visible": False}}
    return in_fbx


def lod_groups(result):
    """Each with its levels in order, and its thresholds."""
    root = result.read("fbx").raw
    by_id = {record.values[0]: record for record in root.all("Objects")[0].children}
    links = [link.values[1:3] for link in root.all("Connections")[0].children]
    parts = {model.label: [by_id[part] for part, whole in links if whole == model.values[0]]
             for model in records(result, "Model") if model.values[2] == "LodGroup"}
    return {name: ([each.label for each in own if each.name == "Model"],
                   [value[0] for each in own if each.values[2] == "LodGroup"
                    for key, value in each.properties().items() if key.startswith("Thresholds|")])
            for name, own in parts.items()}


class Text:
    """Builds an ASCII FBX file of triangles, in metres with Z up."""

    def __init__(self):
        self.objects, self.links = [], []

    def add(self, kind, name, subtype, body, whole=None, to=""):
        number = 100 + len(self.objects)
        self.objects.append(f'\t{kind}: {number}, "{name}", "{subtype}" {{\n{body}\n\t}}')
        if whole is not None:
            self.link(number, whole, to)
        return number

    def link(self, part, whole, to=""):
        self.links.append(f'\tC: "OP",{part},{whole}, "{to}"' if to else f'\tC: "OO",{part},{whole}')

    @staticmethod
    def table(*rows):
        return "Properties70:  {\n" + "".join(f"P: {row}\n" for row in rows) + "}"

    def model(self, name, subtype="Mesh", *rows, parent=0):
        model = self.add("Model", f"Model::{name}", subtype, self.table(*rows), parent)
        if subtype == "Mesh":
            self.add("Geometry", "Geometry::", "Mesh", "Vertices: *9 {\na: 0,0,0,1,0,0,\n0,1,0\n}\n"
                     "PolygonVertexIndex: *3 {\na: 0,1,-3\n}", model)
        return model

    def take(self, name, seconds):
        stack = self.add("AnimationStack", f"AnimStack::{name}", "",
                         self.table(f'"LocalStop", "KTime", "Time", "",{seconds * TICKS}'))
        return self.add("AnimationLayer", "AnimLayer::Base", "", "", stack)

    def keys(self, layer, model, target, axis, *values):
        """One a second."""
        group = self.add("AnimationCurveNode", "AnimCurveNode::T", "", "", layer)
        self.link(group, model, target)
        arrays = {"KeyTime": [second * TICKS for second in range(len(values))], "KeyValueFloat": values,
                  "KeyAttrFlags": [260], "KeyAttrDataFloat": [0] * 4, "KeyAttrRefCount": [len(values)]}
        self.add("AnimationCurve", "AnimCurve::", "", "\n".join(
            f"{name}: *{len(each)} {{\na: {','.join(map(str, each))}\n}}" for name, each in arrays.items()),
            group, f"d|{axis}")

    def save(self, folder):
        axes = {"UpAxis": 2, "UpAxisSign": 1, "FrontAxis": 1, "FrontAxisSign": -1, "CoordAxis": 0, "CoordAxisSign": 1}
        settings = self.table(*(f'"{name}", "int", "Integer", "",{value}' for name, value in axes.items()),
                              '"UnitScaleFactor", "double", "Number", "",100')
        (folder / "in.fbx").write_text("\n".join([
            "; FBX 7.4.0 project file", "FBXHeaderExtension:  {\nFBXVersion: 7400\n}",
            f"GlobalSettings:  {{\n{settings}\n}}", "Objects:  {", *self.objects, "}",
            "Connections:  {", *self.links, "}\n"]), newline="\r\n")
        return folder / "in.fbx"


def test_hidden_nodes_stay_apart_and_hidden_with_their_children(tmp_path):
    make.cube("Wall")
    group = make.add("Secrets")
    make.cube("Stairs", (3, 0, 0), parent=group)
    group.hide_viewport = make.cube("Trap", (6, 0, 0)).hide_viewport = True
    result = convert(saved(tmp_path), tmp_path)
    assert result.merged == [["Wall"]] and hidden(result) == {"Secrets", "Trap"}
    for kind in ("fbx", "glb"):
        assert result.read(kind).mesh("Stairs").centroids.mean(axis=0)[0] == pytest.approx(3, abs=0.6)
        assert len(result.read(kind).mesh("Trap").positions) == 12
    assert hidden(convert(result.path("fbx"), tmp_path / "again")) == {"Secrets", "Trap"}
    assert [warning.split(",")[0] for warning in make.export(tmp_path, "obj").report["warnings"]] == [
        "Secrets is hidden", "Trap is hidden"]


def test_a_hidden_skeleton_does_not_hide_its_skin(tmp_path):
    group = make.add("Rig group")
    bpy.ops.object.armature_add()
    rig, skin = bpy.context.object, make.cube("Skin")
    rig.parent, group.hide_viewport = group, True
    skin.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    result = convert(saved(tmp_path), tmp_path)
    assert hidden(result) == set() and result.read("glb").mesh("Skin")


def test_keyed_visibility_survives_a_second_run(tmp_path):
    trap = make.cube("Trap")
    for frame, is_hidden in ((1, True), (5, False)):
        trap.hide_render = is_hidden
        trap.keyframe_insert("hide_render", frame=frame)
    bpy.context.scene.frame_set(1)
    result = convert(make.export(tmp_path, "fbx").path("fbx"), tmp_path)
    assert hidden(result) == {"Trap"} and result.read("fbx").mesh("Trap")
    [curve] = (each for each in records(result, "AnimationCurve") if np.ptp(each["KeyValueFloat"]))
    assert curve["KeyTime"][curve["KeyValueFloat"] == 1][0] / TICKS == pytest.approx(4 / 24)


def test_a_lod_group_survives_and_other_formats_name_it(tmp_path):
    group = make.add("Tree", fbx_type="LodGroup")
    for name in ("High", "Low"):
        make.cube(name, parent=group)
    path = saved(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"fbx_type", b"gltf2_xx"))  # as in a file from another program
    result = convert(path, tmp_path, merge_property=["*"])
    assert lod_groups(result) == {"Tree": (["High", "Low"], [])} and not result.merged
    assert any("Tree is a LOD group, which GLB" in warning for warning in result.report["warnings"])


@any_fbx
def test_ascii_lod_groups_keep_their_order_and_thresholds(tmp_path):
    text = Text()
    for owner, distance in (("Oak", 5), ("Elm", 7.5)):
        group = text.model("LODs", "LodGroup", parent=text.model(owner, "Null"))
        text.add("NodeAttribute", "NodeAttribute::", "LodGroup",
                 text.table(f'"Thresholds|Level0", "Distance", "", "",{distance}, "cm"'), group)
        for name in ("near", "far"):
            text.model(f"{owner} {name}", parent=group)
    result = convert(text.save(tmp_path), tmp_path)
    expected = [(["Elm near", "Elm far"], [7.5]), (["Oak near", "Oak far"], [5])]
    assert sorted(lod_groups(result).values()) == expected
    assert sorted(lod_groups(convert(result.path("fbx"), tmp_path / "again")).values()) == expected


@pytest.mark.parametrize("prefix", ["", "A name that is as long as those which build tools come up with"[:57]])
def test_takes_keep_their_names_and_lengths_and_what_never_moves_merges(tmp_path, prefix):
    for name, by, last in (("Door", (1, 0, 0), 13), ("Lift", (0, 0, 2), 25)):
        data = make.cube(prefix + name).animation_data_create()
        make.animate(data.id_data, by=by, frames=(1, last))
        data.nla_tracks.new().strips.new(f"Move {name}", 1, data.action).name = f"Move {name}"
        data.action = None
        data.id_data.location = 0, 0, 0
    for number in range(3):
        make.cube(f"{prefix}Wall{number}", (3 * number, 5, 0), rotation=(0.3, 0, number))
    path = saved(tmp_path, bake_anim_use_all_actions=False)
    assert len(exported.read(path).raw.all("Objects")[0].all("AnimationCurve")) >= 2 * 5 * 8  # on every object
    result = convert(path, tmp_path)
    assert result.merged == [[f"{prefix}Wall{number}" for number in range(3)]]
    assert lengths(result) == pytest.approx({"Move Door": 0.5, "Move Lift": 1})
    assert {key: end for key, end in ends(result).items() if any(end)} == {
        ("Move Door", f"{prefix}Door"): (1, 0, 0), ("Move Lift", f"{prefix}Lift"): (0, 0, 2)}
    np.testing.assert_allclose(result.read("glb").batches[0].centroids.mean(axis=0)[0], 3, atol=0.8)


def test_takes_keep_their_order(tmp_path):
    for name in "AB":
        make.animate(make.cube(name))
    path = saved(tmp_path)
    result = convert(path, tmp_path)
    assert result.read("fbx").clips == result.read("glb").clips == exported.read(path).clips


@any_fbx
def test_a_constant_key_that_differs_from_the_rest_is_a_pose(tmp_path):
    text = Text()
    gate, wall, fan = map(text.model, ("Gate", "Wall", "Fan"))
    raised, windy = text.take("Raised", 1), text.take("Windy", 3)
    text.keys(raised, gate, "Lcl Translation", "Z", 2, 2)
    text.keys(raised, wall, "Lcl Translation", "Z", 0, 0)
    text.keys(raised, wall, "Visibility", "Visibility", 1, 1)
    text.keys(windy, fan, "Lcl Translation", "X", 0, 1, 4)
    path = text.save(tmp_path)
    for number in range(2):  # the second time through the other importer
        result = convert(path, tmp_path / str(number))
        assert set(result.kept) == {"Gate", "Fan"} and lengths(result) == pytest.approx({"Raised": 1, "Windy": 3})
        assert ends(result) == {("Raised", "Gate"): (0, 0, 2), ("Windy", "Fan"): (4, 0, 0)}
        assert result.read("glb").node("Gate").matrix[2, 3] == pytest.approx(0)
        path = result.path("fbx")


@any_fbx
def test_text_in_which_blender_finds_nothing_is_refused(tmp_path):
    text = Text()
    text.model("Wall")
    path = text.save(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"\n", b""))
    with pytest.raises(DrawlessError, match="no objects"):
        load(path)


@pytest.mark.skipif(READS_ANY_FBX, reason="this Blender reads them")
def test_an_old_blender_says_which_reads_ascii_and_old_files(tmp_path):
    with pytest.raises(DrawlessError, match=r"ASCII FBX.*Blender 4\.5 or later"):
        load(Text().save(tmp_path))
    (tmp_path / "old.fbx").write_bytes(b"Kaydara FBX Binary  \0\x1a\0" + (6100).to_bytes(4, "little"))
    with pytest.raises(DrawlessError, match=r"version 6100.*Blender 4\.5 or later"):
        load(tmp_path / "old.fbx")


def test_files_from_maya(shared, tmp_path):
    folder = shared / "failing/ufbx"
    assert hidden(convert(folder / "maya_cube_hidden_7500_binary.fbx", tmp_path)) == {"pCube1"}
    groups = lod_groups(convert(folder / "maya_lod_group_7500_binary.fbx", tmp_path))
    assert groups["LOD_Group_1"] == (["LOD_0", "LOD_1", "LOD_2"], [64, 32]) and len(groups) == 2
    result = convert(folder / "maya_game_sausage_7500_binary_combined.fbx", tmp_path)
    assert lengths(result) == pytest.approx({"wiggle": 19 / 24, "spin": 20 / 24, "deform": 20 / 24})


def test_each_take_deforms_a_skin_as_it_did(shared, tmp_path):
    def shapes(path):
        """In the middle of each take, by Blender's own importer."""
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.import_scene.fbx(filepath=str(path))
        [rig] = (item for item in bpy.data.objects if item.pose)
        for action in sorted(bpy.data.actions, key=lambda action: action.name):
            assign_action(rig.animation_data, action, slots_of(action)[0])
            bpy.context.scene.frame_set(round(action.frame_range[0]) + 10)
            skin = bpy.data.objects["pCube1"].evaluated_get(bpy.context.evaluated_depsgraph_get())
            points = np.array([skin.matrix_world @ vertex.co for vertex in skin.data.vertices])
            yield points.min(axis=0), points.max(axis=0)

    source = shared / "failing/ufbx/maya_game_sausage_7500_binary_combined.fbx"
    before = np.array(list(shapes(source)))
    assert len(before) == 3 and np.ptp(before, axis=0).max() > 1e-3
    np.testing.assert_allclose(list(shapes(convert(source, tmp_path).path("fbx"))), before, atol=1e-5)


@any_fbx
def test_files_from_zbrush_and_an_old_3ds_max(shared, tmp_path):
    assert convert(shared / "failing/ufbx/zbrush_d20_7500_ascii.fbx", tmp_path).read("glb").batches
    result = convert(shared / "failing/ufbx/max_transformed_skin_6100_binary.fbx", tmp_path)
    assert list(lengths(result)) == ["Take 001"] and result.read("glb").raw["skins"]
