import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drawless.batch.planning.inputs import find_scenes
from drawless.errors import UsageError


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def stems(inputs, output):
    return [stem.relative_to(output).as_posix() for stem in find_scenes(inputs, output).values()]


def test_a_folder_as_people_have_it(tmp_path):
    levels = tmp_path / "levels"
    touch(levels, "A.BLEND", "A.blend1", "._A.BLEND", "notes.txt", "森 の/城 1.v2.Glb", "__MACOSX/B.fbx", ".git/C.obj",
          "out/A.fbx", "folder.blend/D.obj")
    touch(tmp_path, "beside.blend", "kit/E.gltf")
    (levels / "森 の" / "loop").symlink_to(levels)
    (levels / "0 alias").symlink_to(levels / "森 の")
    (levels / "up").symlink_to(tmp_path)
    (levels / "self").symlink_to(levels / "self")
    (levels / "linked").symlink_to(tmp_path / "kit")
    assert stems([levels], levels / "out") == ["A", "folder.blend/D", "森 の/城 1.v2", "linked/E"]


def test_earlier_outputs_beside_their_sources_are_no_inputs(tmp_path):
    touch(tmp_path, "a.blend", "a.fbx", "a.obj", "a.lightmap.obj", "b.fbx")
    report = {"outputs": ["a.fbx"], "older_outputs": ["a.obj", "a.lightmap.obj"]}
    (tmp_path / "a.report.json").write_text(json.dumps(report))
    assert stems([tmp_path], tmp_path) == ["a", "b"]
    assert len(stems([tmp_path], tmp_path.parent / "elsewhere")) == 5


@pytest.mark.parametrize(("names", "expected"), [
    (["a.blend", "a.glb", "b.glb"], ["a_blend", "a_glb", "b"]),
    (["x/a.blend", "y/a.blend"], ["a_x", "a_y"]),
    (["a.blend", "A.glb"], ["a_blend", "A_glb"]),
    (["a.blend", "a.blend"], ["a"]),
])
def test_inputs_with_one_stem_get_telling_names(tmp_path, names, expected):
    assert stems([tmp_path / name for name in names], tmp_path / "out") == expected


@given(st.lists(st.tuples(
    st.sampled_from(["x", "y", "y/x"]), st.sampled_from(["a", "A", "a_glb", "a_x", "a_2", "a.lightmap"]),
    st.sampled_from(["glb", "GLB", "obj"])), unique=True, max_size=12))
def test_no_two_scenes_share_a_file_whatever_their_order(parts):
    paths = [Path(f"/levels/{folder}/{name}.{suffix}") for folder, name, suffix in parts]
    scenes = find_scenes(paths, Path("/out"))
    files = {f"{stem}{suffix}".lower() for stem in scenes.values() for suffix in (".obj", ".lightmap.obj")}
    assert len(files) == 2 * len(paths)
    assert scenes == find_scenes(reversed(paths), Path("/out"))


def test_a_folder_without_scenes_is_wrong_usage(tmp_path):
    with pytest.raises(UsageError, match="holds no scene"):
        find_scenes([tmp_path], tmp_path / "out")
