"""What Windows does differently, imitated on Linux. None of this has been run on Windows."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from drawless.batch.process import WorkerProcess, in_python
from drawless.engines import write_companions
from drawless.errors import DrawlessError
from drawless.outputs import Outputs
from drawless.settings import read_settings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the imitations need Linux")

# A console's stream is no file's: it fails once its descriptor leads elsewhere.
CONSOLE = """
import io, os, sys
class Console(io.FileIO):
    def __init__(self, number):
        super().__init__(number, "w", closefd=False)
        self.own = os.fstat(number)
    def write(self, data):
        if not os.path.samestat(self.own, os.fstat(self.fileno())):
            raise OSError(22, "The handle is invalid")
        return super().write(data)
sys.stdout, sys.stderr = (io.TextIOWrapper(Console(number), "utf-8", write_through=True) for number in (1, 2))
"""
SAVE_MODELS = "import bpy; bpy.ops.export_scene.fbx(filepath='a.fbx'); bpy.ops.export_scene.gltf(filepath='b.glb')"


@pytest.fixture
def optimize(root, blender_command, tmp_path):
    """Runs scripts/optimize.py on two models, after some Python of the test's."""
    def run(before):
        return subprocess.run(
            [*blender_command, "-b", "--factory-startup", "--python-expr", f"{SAVE_MODELS}\n{before}",
             "-P", root / "scripts/optimize.py", "--", "a.fbx", "b.glb", "-o", "out", "--format", "fbx,glb"],
            cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def open_files_stay(monkeypatch):
    """No file that this process has open can be renamed, replaced or removed."""
    def refusing(act):
        def call(*paths):
            for descriptor in Path("/proc/self/fd").iterdir():
                if os.path.realpath(descriptor) in map(os.path.realpath, paths):
                    raise PermissionError(13, "The file is being used by another process")
            return act(*paths)

        return call

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    monkeypatch.setattr("drawless.locks.sys", type("Windows", (), {"platform": "win32"}))
    monkeypatch.setattr("drawless.outputs.PATIENCE_SECONDS", 0)
    yield
    monkeypatch.undo()


def write(folder, text):
    with Outputs(folder / "a") as outputs:
        for suffix in (".fbx", ".glb"):
            outputs.stage(outputs.path(suffix)).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_importers_may_print_in_a_console(optimize):
    done = optimize(CONSOLE)
    assert done.returncode == 0 and "Wrote out/a.fbx" in done.stdout and "2 done" in done.stdout, done.stderr
    assert "Error" not in done.stderr


@pytest.mark.parametrize("before", [
    "import sys; sys.stdout.close(); sys.stderr.close()",
    "import sys; sys.stdout = sys.stderr = None",
    "import sys; sys.modules['numpy'] = None",
    "import sys; sys.modules['tomllib'] = None",
], ids=["closed streams", "no streams", "a late import", "an early import"])
def test_no_failure_exits_with_zero(optimize, before):
    assert optimize(before).returncode == 1


def test_ctrl_c_within_an_importer_stops_the_run(optimize, tmp_path):
    done = optimize("import sys, signal\nsys.addaudithook(lambda event, details: event == 'open' and "
                    "'io_scene_fbx' in sys._getframe(1).f_code.co_filename and signal.raise_signal(signal.SIGINT))")
    assert done.returncode == 130 and os.listdir(tmp_path / "out") == []


def test_an_open_file_is_named_and_none_is_replaced(tmp_path, open_files_stay):
    write(tmp_path, "earlier")
    with open(tmp_path / "a.glb"), pytest.raises(DrawlessError, match=r"a\.glb: another program has it open"):
        write(tmp_path, "later")
    assert contents(tmp_path) == {"a.fbx": "earlier", "a.glb": "earlier"}


def test_a_file_that_is_open_for_a_moment_is_replaced(tmp_path, open_files_stay, monkeypatch):
    write(tmp_path, "earlier")
    monkeypatch.setattr("drawless.outputs.PATIENCE_SECONDS", 60)
    with open(tmp_path / "a.glb") as scanned:
        monkeypatch.setattr("time.sleep", lambda _: scanned.close())
        write(tmp_path, "later")
    assert contents(tmp_path) == {"a.fbx": "later", "a.glb": "later"}


def test_two_runs_exclude_each_other_with_no_flock(tmp_path, open_files_stay):
    with Outputs(tmp_path / "a"), pytest.raises(DrawlessError, match=f"process {os.getpid()}"):
        write(tmp_path, "second")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_scripts_that_are_up_to_date_are_not_touched(tmp_path, open_files_stay, line_end):
    def write_scripts():
        with Outputs(tmp_path / "a") as outputs:
            assert write_companions(read_settings({"engine": "unity"}), outputs) == []
        return outputs.paths

    scripts = write_scripts()
    with contextlib.ExitStack() as editor:
        for script in scripts:
            script.write_bytes(script.read_bytes().replace(b"\n", line_end))
            editor.enter_context(script.open())
        assert write_scripts() == scripts != []


def test_bulk_access_uses_no_integer_type_that_is_slow_on_windows(root):
    """There the buffer format of np.int32 is `l`, and Blender copies only `i` in bulk. On Linux both are `i`."""
    slow = re.compile(r"(read_array|foreach_[gs]et)\((?:[^()]|\([^()]*\)|\((?=[^()]*int))*np\.u?int(32|64)\b")
    assert slow.search('read_array(mesh.edges, "vertices", np.int32, 2)')
    assert [path.name for path in (root / "addon").rglob("*.py") if slow.search(path.read_text("utf-8"))] == []


def test_ctrl_c_stops_a_run_although_it_ends_no_wait(studio):
    """`interrupt_main` only notes the signal, as Windows does."""
    studio.stalling_scene("a.obj")
    os.mkfifo(studio.folder / "ctrl-c")
    batch = studio.start(sys.executable, "-c", (
        "import _thread, runpy, sys, threading; "
        "threading.Thread(target=lambda: (open('ctrl-c').close(), _thread.interrupt_main())).start(); "
        "sys.argv = sys.argv[1:]; runpy.run_path(sys.argv[0])"),
        studio.root / "scripts/batch.py", "levels", "-o", "out")
    studio.wait_until_stalled()
    (studio.folder / "ctrl-c").write_text("")
    assert studio.finish(batch)[0] == 130
    studio.wait_until_workers_are_gone()


def test_workers_get_a_process_group_that_ctrl_c_does_not_reach(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    with pytest.raises(ValueError, match="creationflags is only supported on Windows"):
        WorkerProcess(in_python())
