import json

import bpy
import pytest

from drawless.blender.dependencies import dependencies
from drawless.blender.loading import check_version, load
from drawless.errors import DrawlessError
from drawless.formats.gltf.reader import GltfInput
from drawless.formats.level_files import side_files_of
from drawless.settings import Settings

WRITERS = {
    "blend": lambda path: bpy.ops.wm.save_as_mainfile(filepath=path, copy=True, compress=False),
    "fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    "glb": lambda path: bpy.ops.export_scene.gltf(filepath=path),
    "gltf": lambda path: bpy.ops.export_scene.gltf(filepath=path, export_format="GLTF_SEPARATE"),
    "obj": lambda path: bpy.ops.wm.obj_export(filepath=path),
}


def saved_cube(folder, kind):
    bpy.ops.mesh.primitive_cube_add()
    path = folder / f"立方 体.{kind}"
    WRITERS[kind](str(path))
    return path


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_replaces_what_was_open_and_a_damaged_one_is_one_message(tmp_path, kind):
    path = saved_cube(tmp_path, kind)
    path = path.rename(path.with_suffix(f".{kind.upper()}"))
    bpy.ops.mesh.primitive_cone_add()
    load(path)
    assert [obj.name for obj in bpy.context.scene.objects] == ["Cube"]
    whole = path.read_bytes()
    for content in (b"", whole[:len(whole) // 2].rstrip(), b"no scene at all\n" * 20):
        path.write_bytes(content)
        with pytest.raises(DrawlessError) as refusal:
            load(path)
        assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(("name", "content", "message"), [
    ("a.blend", None, "no such file"),
    ("a.stl", "solid", "not a scene file"),
    ("a.fbx", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ("a.gltf", "[]", "cannot read"),
    ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nf 1 2", "cut short"),
    ("a.obj", "v 0,5 0 0\n", "decimal points"),
])
def test_the_cause_is_named(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(DrawlessError, match=message):
        load(tmp_path / name)


def test_an_obj_needs_no_last_line_break(tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\r\nv 1 0 0\r\nv 0 1 0\r\nf 1 2 3")
    load(tmp_path / "a.obj")
    assert len(bpy.data.meshes[0].polygons) == 1


def test_a_file_from_a_newer_blender_is_refused(tmp_path):
    path = saved_cube(tmp_path, "blend")
    major, minor, _ = bpy.app.version
    path.write_bytes(path.read_bytes().replace(b"%d%02d" % (major, minor), b"%d09" % major, 1))
    load(path)
    with pytest.raises(DrawlessError, match=f"from Blender {major}.9"):
        check_version()


def test_embedded_scripts_never_run(tmp_path):
    mark = tmp_path / "ran"
    script = bpy.data.texts.new("start.py")
    script.write(f"open({str(mark)!r}, 'w').close()")
    script.use_module = True
    path = saved_cube(tmp_path, "blend")
    bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=True)
    mark.unlink()  # so the script does run when it is allowed to
    load(path)
    assert not mark.exists()


def test_libraries_and_their_textures_are_dependencies(tmp_path):
    (tmp_path / "kit").mkdir()
    for tile in (1001, 1002):
        (tmp_path / "kit" / f"wall.{tile}.png").touch()
    image = bpy.data.images.new("Wall", 1, 1, tiled=True)
    image.filepath_raw, image.use_fake_user = "//wall.<UDIM>.png", True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "kit/kit.blend"), relative_remap=False)
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "kit/kit.blend"), link=True) as (_, linked):
        linked.images = ["Wall"]
    assert dependencies(tmp_path / "a.blend") >= {
        tmp_path / "kit" / name for name in ("kit.blend", "wall.1001.png", "wall.1002.png")}


def test_a_gltf_depends_on_its_buffer(tmp_path):
    path = saved_cube(tmp_path, "gltf")
    assert json.loads(path.read_bytes())["buffers"][0]["uri"].endswith(".bin")
    assert GltfInput(path, Settings()).files == {path, path.with_suffix(".bin"), *side_files_of(path)}
