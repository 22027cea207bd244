import bpy
import builders as make
import numpy as np
import pytest

SPOILINGS = {
    "is a Git LFS pointer": lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
    "is empty": lambda data: b"",
    "cut short": lambda data: data[:len(data) // 2],
}


def wall_with(folder, kind, spoil=bytes):
    image = bpy.data.images.new("made", 32, 32)
    image.pixels.foreach_set(np.random.default_rng(0).random(4096, np.float32))
    image.file_format, path = kind, folder / f"brick.{kind.lower()}"
    image.save(filepath=str(path))
    image = bpy.data.images.load(str(path))
    path.write_bytes(spoil(path.read_bytes()))
    make.cube("Wall", material=make.textured(image))
    return image


@pytest.mark.parametrize("cause", SPOILINGS)
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TARGA", "OPEN_EXR"])
def test_it_is_named_with_its_cause_and_its_user(tmp_path, kind, cause):
    image = wall_with(tmp_path, kind, SPOILINGS[cause])
    [warning] = make.export(tmp_path, "glb", "fbx", "obj", materials="atlas").report["warnings"]
    assert image.name in warning and cause in warning and "Wall" in warning


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TARGA", "OPEN_EXR"])
def test_a_whole_one_draws_no_warning_until_its_file_changes(tmp_path, kind):
    image = wall_with(tmp_path, kind)
    assert make.analyze().report["warnings"] == []
    (tmp_path / image.name).write_bytes(b"")
    assert "is empty" in make.analyze().report["warnings"][0]


def test_a_pointer_that_was_packed_is_named(tmp_path):
    wall_with(tmp_path, "PNG", SPOILINGS["is a Git LFS pointer"]).pack()
    (tmp_path / "brick.png").unlink()
    assert "is a Git LFS pointer" in make.analyze().report["warnings"][0]
