"""What --engine writes. tests/external has the tests in real engines."""

import builders as make
import numpy as np
import pytest
from solids import QUAD, WEDGE

from drawless import engines
from drawless.settings import read_settings

UNITY = {"Drawless/DrawlessLevel.cs", "Drawless/Editor/DrawlessImporter.cs", "Drawless/Editor/DrawlessKey.cs",
         "Drawless/Editor/DrawlessColliders.cs", "Drawless/DrawlessSource.cs", "Drawless/DrawlessProbes.cs"}


def export(folder, engine, **options):
    return make.export(folder, format=[], engine=engine, compress="none", **options)


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def newer_helper(tmp_path, monkeypatch):
    """Call it to stand for an update of Drawless."""
    def update():
        (tmp_path / "templates/three").mkdir(parents=True)
        (tmp_path / "templates/three/drawless.js").write_text("export const newer = true;\n")
        monkeypatch.setattr(engines, "TEMPLATES", tmp_path / "templates")

    return update


@pytest.mark.parametrize(("engine", "expected"), [
    ("none", {"level.fbx"}),
    ("unreal", {"level.fbx"}),
    ("unity", {"level.fbx", *UNITY}),
    ("three", {"level.glb", "drawless.js"}),
    ("godot", {"level.glb", "level.glb.import", "drawless_import.gd", "drawless_lightmaps.gd",
               "drawless_cutouts.gd", "drawless_impostors.gd",
               "drawless_building.gd", "drawless_lods.gd", "drawless_visibility.gd", "drawless_cameras.gd",
               "drawless_walls.gd", "drawless_doors.gd", "drawless_sets.gd",
               "drawless_colliders.gd", "drawless_baking.gd", "drawless_probes.gd", "drawless_atlas.gd"})])
def test_the_engine_picks_the_files(tmp_path, engine, expected):
    make.cube()
    export(tmp_path, engine)
    assert files(tmp_path) == expected


def test_a_chosen_format_outranks_the_engines():
    assert read_settings({"engine": "godot", "format": "fbx"}).formats == ("fbx",)


def test_engines_that_split_vertices_get_headroom(tmp_path):
    for x in range(4):
        make.cube(at=(x, 0, 0))
    assert len(export(tmp_path, "three", max_vertices=96).report["batches"]) == 1
    assert len(export(tmp_path, "unity", max_vertices=96).report["batches"]) == 2
    assert read_settings({"engine": "unity", "max_vertices": 3}).vertex_cap == 3


@pytest.mark.parametrize("edit", [lambda text: "// mine\n" + text, lambda text: text + "// mine\n", lambda _: "mine"])
def test_an_edited_script_is_never_overwritten(tmp_path, newer_helper, edit):
    make.cube()
    export(tmp_path, "three")
    script = tmp_path / "drawless.js"
    script.write_text(edited := edit(script.read_text()))
    newer_helper()
    warnings = export(tmp_path, "three").report["warnings"]
    assert script.read_text() == edited
    assert any("drawless.js" in warning for warning in warnings)


def test_an_edit_of_the_current_version_draws_no_warning(tmp_path):
    make.cube()
    export(tmp_path, "three")
    script = tmp_path / "drawless.js"
    script.write_text("// mine\n" + script.read_text())
    assert export(tmp_path, "three").report["warnings"] == []


def test_a_script_with_only_other_line_endings_is_updated(tmp_path, newer_helper):
    make.cube()
    export(tmp_path, "three")
    script = tmp_path / "drawless.js"
    script.write_text(script.read_text(), "utf-8-sig", newline="\r\n")
    newer_helper()
    export(tmp_path, "three")
    assert script.read_text().startswith("export const newer")


def test_godots_import_settings_are_left_alone(tmp_path):
    make.cube()
    (tmp_path / "level.glb.import").write_text(theirs := '[params]\nimport_script/path=""\n')
    warnings = export(tmp_path, "godot").report["warnings"]
    assert (tmp_path / "level.glb.import").read_text() == theirs
    assert any("drawless_import.gd" in warning for warning in warnings)


def test_a_unity_project_gets_each_class_once(tmp_path):
    make.cube()
    (tmp_path / "ProjectSettings").mkdir()
    export(tmp_path / "Assets/Town", "unity")
    export(tmp_path / "Assets/Cave", "unity")
    assert files(tmp_path / "Assets") == {"Town/level.fbx", "Cave/level.fbx", *(f"Town/{name}" for name in UNITY)}


def test_unity_finds_the_mark_and_the_key(tmp_path):
    make.cube(layer=4, static_flags=3, cast_shadows=False)
    result = export(tmp_path, "unity", name="x")
    assert b" - Drawless" in result.path("fbx").read_bytes()[:1024]
    properties = result.read("fbx").batches[0].properties
    assert (properties["layer"], properties["static_flags"], properties["cast_shadows"]) == (4, 3, False)


def test_unreal_gets_centimetres_with_z_up_and_its_hulls_and_sockets(tmp_path):
    make.add("Wedge", make.mesh(WEDGE), (5, 0, 0))
    make.add("SOCKET_Top", at=(0, 0, 0.5), parent=make.cube("Rock", (1, 2, 3)))
    make.cube("UCX_Rock_00", (1, 2, 3)).hide_render = True
    contents = export(tmp_path, "unreal").read("fbx")
    stated = contents.raw.all("GlobalSettings")[0].properties()
    assert (stated["UnitScaleFactor"], stated["UpAxis"]) == (1, 2)
    assert contents.node("SOCKET_Top").parent == "Rock"
    assert np.allclose(contents.node("SOCKET_Top").matrix[:3, 3], (1, 2, 3.5), atol=1e-5)
    assert np.allclose(contents.mesh("UCX_Rock_00").positions, contents.mesh("Rock").positions)
    assert np.allclose(np.unique(contents.batches[0].positions.reshape(-1, 3).round(4), axis=0),
                       np.unique(np.add(WEDGE[0], (5, 0, 0)), axis=0))


@pytest.mark.parametrize(("engine", "extension", "expected"), [
    ("godot", "glb", {"Fence-colonly"}), ("unreal", "fbx", {"UCX_Rock"}), ("unity", "fbx", set()),
    ("three", "glb", set()), ("none", "fbx", {"Fence-colonly", "UCX_Rock"})])
def test_hidden_colliders_go_only_to_an_engine_that_would_not_draw_them(tmp_path, engine, extension, expected):
    make.cube("Rock")
    for name in ("Fence-colonly", "UCX_Rock"):
        make.cube(name).hide_render = True
    assert {mesh.name for mesh in export(tmp_path, engine).read(extension).meshes} == {"Rock", *expected}


def test_merged_children_of_a_kept_parent_are_in_the_glb_once(tmp_path):
    make.cube(parent=make.add("Spawn", spawn="here", drawless_keep=False))
    make.cube("Under Lamp", parent=make.light())
    assert len(export(tmp_path, "three").read("glb").all("positions")) == 24


def test_a_new_lightmap_changes_the_glb_so_that_godot_imports_it_again(tmp_path):
    make.add("Floor", make.mesh(QUAD, uvs=("UVMap", "Lightmap")), lightmap_index=0)
    written = []
    for number, shade in enumerate((0.2, 0.2, 0.8)):
        (folder := tmp_path / str(number)).mkdir()
        picture = make.image("baked", np.full((4, 4, 4), shade), folder)
        written.append(export(folder / "out", "godot", lightmaps=picture.filepath_raw).path("glb").read_bytes())
    assert written[0] == written[1] != written[2]


def test_batches_that_use_materials_in_opposite_orders_keep_them_in_fbx(tmp_path):
    one, other = make.material("One", (1, 0, 0)), make.material("Other", (0, 1, 0))
    make.add("Kept", make.mesh(materials=[other, one]), (0, 9, 0), drawless_keep=True)
    for layer, (near, far) in enumerate([(one, other), (other, one)]):
        make.quad(at=(0, 0, layer), material=near, layer=layer)
        make.cube(at=(5, 0, layer), material=far, layer=layer)
    for batch in export(tmp_path, "unity").read("fbx").batches:
        assert set(batch.materials[batch.centroids[:, 0] < 2]) == {("One", "Other")[batch.properties["layer"]]}
