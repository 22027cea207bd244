import json
import os
import signal

import bpy
import pytest
from builders import cube, image, textured

from drawless.batch.cli import main
from drawless.blender.stored_settings import store


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_cubes(path, count=2):
    bpy.ops.wm.read_homefile(use_empty=True)
    for number in range(count):
        bpy.ops.mesh.primitive_cube_add(location=(3 * number, 0, 0))
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.read_homefile(use_empty=True)
    return path


def report(path):
    return json.loads(path.read_bytes())


def test_the_open_file_is_taken_as_it_is_in_memory(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(save_cubes(tmp_path / "a.blend")))
    bpy.ops.mesh.primitive_cube_add()
    assert main(["-o", "out", "--format", "glb", "--max-vertices", "48"]) == 0
    written = report(tmp_path / "out/a.report.json")
    assert (written["before"]["draw_calls"], written["after"]["draw_calls"]) == (3, 2)
    assert written["source"] == "../a.blend" and "a.glb" in written["outputs"]
    assert written["settings"]["max_vertices"] == 48


def test_a_scene_with_nothing_to_merge_still_exports(tmp_path):
    save_cubes(tmp_path / "a.blend", count=0)
    assert main(["a.blend", "-o", "out", "--format", "fbx,obj,glb,blend"]) == 0
    assert {"a.fbx", "a.obj", "a.glb", "a.blend"} <= set(os.listdir("out"))


def test_nothing_leaks_from_one_scene_into_the_next(tmp_path):
    save_cubes(tmp_path / "a.blend", count=5)
    save_cubes(tmp_path / "b.blend")
    (tmp_path / "drawless.toml").write_text("format = 'glb'\n[overrides.'a.blend']\nmax-vertices = 24")
    assert main(["b.blend", "-o", "alone"]) == 0
    bpy.ops.wm.read_homefile(use_empty=True)
    assert main(["a.blend", "b.blend", "-o", "together"]) == 0
    assert (tmp_path / "alone/b.glb").read_bytes() == (tmp_path / "together/b.glb").read_bytes()


@pytest.mark.parametrize(("line", "status", "message"), [
    ("missing.blend -o out", 1, "no such file"),
    ("a.blend -o out --camera Nobody", 1, "Nobody"),
    ("a.blend -o a.blend", 1, "not a folder"),
    ("a.blend -o a.blend/out", 1, "Cannot write"),
    ("a.blend -o . --format fbx,blend", 1, "would replace an input"),
    ("a.blend -o out --max-realized-triangles 23", 1, "24 triangles"),
    ("a.blend -o out --sort best", 2, "one of auto"),
    ("-o out", 2, "Name a scene"),
    ("a.blend -o level.glb", 2, "takes a folder"),
])
def test_bad_input_is_one_message_and_writes_nothing(tmp_path, capfd, line, status, message):
    source = save_cubes(tmp_path / "a.blend").read_bytes()
    capfd.readouterr()
    assert main(line.split()) == status
    [error] = capfd.readouterr().err.splitlines()
    assert message in error
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [source]


def test_one_scene_cannot_replace_the_source_of_another(tmp_path):
    (tmp_path / "x/x").mkdir(parents=True)
    save_cubes(tmp_path / "x/x/a.blend", count=1)
    source = save_cubes(tmp_path / "x/a.blend").read_bytes()
    assert main(["x", "-o", ".", "--format", "blend"]) == 1
    assert (tmp_path / "x/a.blend").read_bytes() == source
    assert report(tmp_path / "a.report.json")["before"]["objects"] == 2


def test_writing_beside_the_sources_can_be_repeated(tmp_path):
    save_cubes(tmp_path / "a.blend")
    for kind in ("glb", "obj", "glb"):
        bpy.ops.wm.read_homefile(use_empty=True)
        assert main([".", "-o", ".", "--format", kind]) == 0
    assert [path.name for path in tmp_path.glob("*.report.json")] == ["a.report.json"]


@pytest.mark.parametrize("kind", ["fbx", "obj", "glb", "blend"])
def test_a_write_that_fails_halfway_leaves_nothing(tmp_path, capfd, kind):
    resource = pytest.importorskip("resource")
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=6)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    capfd.readouterr()
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))  # as good as a full disk
    try:
        status = main(["-o", "out", "--format", kind])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    [error] = capfd.readouterr().err.splitlines()
    assert status == 1 and "Cannot write" in error
    assert os.listdir("out") == []


def test_settings_saved_in_the_scene_are_the_weakest(tmp_path, scene):
    for name, value in {"max_vertices": 100, "sort": "none", "cell_size": 5.0}.items():
        store(scene, name, value)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    (tmp_path / "drawless.toml").write_text("max-vertices = 200\ncell-size = 6")
    assert main(["-o", "out", "--cell-size", "0"]) == 0
    settings = report(tmp_path / "out/a.report.json")["settings"]
    assert (settings["sort"], settings["max_vertices"], settings["cell_size"]) == ("none", 200, 0)


def test_the_summary_counts_the_textures(tmp_path, capsys):
    for name in ("Brick", "Stone"):
        cube(name, material=textured(image(name, folder=tmp_path), name))
    bpy.data.images["Stone"].colorspace_settings.name = "Non-Color"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    assert main(["-o", "out", "--format", "fbx"]) == 0
    assert "Wrote out/a.fbx, 2 files in out/a.textures\n" in capsys.readouterr().out


def test_view_is_a_command_inside_blender_too(tmp_path, capsys, monkeypatch):
    main([str(save_cubes(tmp_path / "a.blend")), "-o", "out", "--format", "glb"])
    monkeypatch.setattr("drawless.batch.viewing.npm_folder", lambda _: tmp_path)
    monkeypatch.setattr("drawless.viewer.server.Server.serve_forever", lambda _: None)
    assert main(["view", "out/a.glb", "--no-browser"]) == 0
    assert "out/a.glb is at http://127.0.0.1:" in capsys.readouterr().out
