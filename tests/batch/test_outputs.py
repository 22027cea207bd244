import errno
import os
import subprocess
import sys

import pytest

from drawless.errors import DrawlessError
from drawless.outputs import Outputs, remove_staged


def test_files_appear_together_at_the_end(tmp_path):
    with Outputs(tmp_path / "a") as outputs:
        outputs.stage(outputs.path(".glb")).write_text("model")
        outputs.stage(outputs.path(".textures/b.png")).write_text("image")
        assert all(name.startswith(".") for name in os.listdir(tmp_path))
    assert sorted(os.listdir(tmp_path)) == ["a.glb", "a.textures"]
    assert (tmp_path / "a.textures/b.png").read_text() == "image"


def test_a_failure_leaves_the_earlier_output_alone(tmp_path):
    (tmp_path / "a.glb").write_text("earlier")
    with pytest.raises(DrawlessError, match="No space left"), Outputs(tmp_path / "a") as outputs:
        outputs.stage(outputs.path(".glb")).write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_input_is_protected_under_any_name(tmp_path):
    (tmp_path / "a.glb").write_text("source")
    (tmp_path / "out").symlink_to(tmp_path)
    outputs = Outputs(tmp_path / "out/a", [tmp_path / "a.glb"])
    with pytest.raises(DrawlessError, match="replace an input"):
        outputs.stage(outputs.path(".glb"))


def test_clearing_up_after_one_scene_spares_the_others(tmp_path):
    first, second = Outputs(tmp_path / "a"), Outputs(tmp_path / "a.b")
    for outputs in (first, second):
        outputs.stage(outputs.path(".glb")).touch()
    remove_staged(tmp_path / "a")
    assert list(tmp_path.iterdir()) == [second.staged(second.path(".glb"))]


def test_a_second_run_of_a_scene_names_the_first_and_leaves_it_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("drawless.outputs.PATIENCE_SECONDS", 0)
    with Outputs(tmp_path / "a") as first:
        first.stage(first.path(".glb")).write_text("first")
        with pytest.raises(DrawlessError, match=f"Another run.*process {os.getpid()} on"), Outputs(tmp_path / "a"):
            pass
        remove_staged(tmp_path / "a")
        with Outputs(tmp_path / "b"):
            pass
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.glb": "first"}


def test_a_run_that_was_killed_holds_up_no_other(tmp_path, root):
    killed = ("import os, pathlib, sys; from addon.outputs import Outputs; "
              "a = Outputs(pathlib.Path(sys.argv[1])).__enter__(); a.stage(a.path('.glb')).touch(); os._exit(0)")
    subprocess.run([sys.executable, "-c", killed, tmp_path / "a"], cwd=root, check=True)
    assert len(os.listdir(tmp_path)) == 2
    with Outputs(tmp_path / "a"):
        pass
    assert os.listdir(tmp_path) == []
