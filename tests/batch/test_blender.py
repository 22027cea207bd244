import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from drawless.batch import blender, blender_fetching, run
from drawless.batch.blender import find_blender, version_of
from drawless.errors import DrawlessError, UsageError
from drawless.locks import locked

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the programs here are shell scripts")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A machine with no Blender and no wheel for its Python."""
    monkeypatch.delenv("BLENDER", raising=False)
    for name, value in {"HOME": tmp_path, "PATH": tmp_path / "bin", "DRAWLESS_CACHE": tmp_path / "cache"}.items():
        monkeypatch.setenv(name, str(value))
    places = [place for place in blender.INSTALL_PLACES["linux"] if place.startswith("~")]
    monkeypatch.setattr(blender, "INSTALL_PLACES", {sys.platform: places})
    monkeypatch.setattr(blender_fetching, "WHEEL_PYTHONS", ())
    return tmp_path


def program(path, answer):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho 'a warning first'\necho '{answer}'\n")
    path.chmod(0o755)
    return str(path)


def test_the_real_blender_tells_its_version():
    assert version_of(*find_blender()) >= (4, 2)


def test_the_variable_outranks_path_which_outranks_install_places_and_the_cache(home, monkeypatch):
    cached = program(home / "cache/bpy/blender", "Blender 5.2.0")
    assert find_blender() == [cached]
    program(home / "blender-4.9/blender", "Blender 4.9.0")
    newest = program(home / "blender-4.10/blender", "Blender 4.10.0")
    assert find_blender() == [newest]
    program(home / "bin/blender", "Blender 3.4.1")
    assert find_blender() == [newest]
    on_path = program(home / "bin/blender", "Blender 4.2.0 LTS")
    assert find_blender() == [on_path]
    monkeypatch.setenv("BLENDER", cached)
    assert find_blender() == [cached]


@pytest.mark.parametrize("typed", ["~/My Apps/Blender.app", '"~/My Apps/Blender.app/Contents/MacOS/Blender" '])
def test_the_variable_as_people_type_it(home, monkeypatch, typed):
    inside = program(home / "My Apps/Blender.app/Contents/MacOS/Blender", "Blender 4.5.3")
    monkeypatch.setenv("BLENDER", typed)
    assert find_blender() == [inside]


@pytest.mark.parametrize(("answer", "message"), [
    (None, "is not a program"), ("Python 3.11", "does not answer"), ("Blender 4.1.1", "needs Blender 4.2 or later")])
def test_a_wrong_variable_is_an_error_and_not_a_reason_to_look_elsewhere(home, monkeypatch, answer, message):
    program(home / "bin/blender", "Blender 5.0.0")
    if answer:
        program(home / "other", answer)
    monkeypatch.setenv("BLENDER", str(home / "other"))
    with pytest.raises(UsageError, match=message):
        find_blender()


def test_with_no_way_to_fetch_it_says_what_to_install(home, capsys):
    with pytest.raises(DrawlessError, match=r"no bpy wheel.*Install Blender 4.2 or later"):
        find_blender()
    assert "Found no Blender" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("apt-get") or os.geteuid() != 0, reason="the script needs apt-get and root")
def test_the_command_in_the_message_uses_the_cache_folder_in_which_blender_is_sought(home, root):
    """The folder is complete by the time the script runs, so it downloads nothing."""
    with pytest.raises(DrawlessError) as refusal:
        find_blender()
    launcher = program(home / "cache/debian-sid/blender", "Blender 5.2.0")
    answer = subprocess.run(str(refusal.value).rpartition("checkout: ")[2], shell=True, cwd=root, text=True,
                            capture_output=True, env={"PATH": os.defpath})
    assert answer.stdout.splitlines() == find_blender() == [launcher], answer.stderr


def test_a_second_fetch_of_the_wheel_waits_for_the_first_and_takes_its_result(home, monkeypatch):
    monkeypatch.setattr(blender_fetching, "WHEEL_PYTHONS", [sys.version_info[:2]])
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    (home / "cache").mkdir()
    with ThreadPoolExecutor() as pool, locked(home / "cache/bpy.lock"):
        second = pool.submit(blender_fetching.fetch_wheel)
        assert not wait([second], timeout=0.3).done
        launcher = program(home / "cache/bpy/blender", "Blender 5.0.0")
    assert str(second.result()) == launcher


def test_the_wheel_launcher_acts_on_arguments_as_blender_does(root, tmp_path):
    """The wheel exists for few machines, so the script runs here with a full Blender's `bpy`."""
    script = tmp_path / "script.py"
    script.write_text("import bpy\nprint('opened', bpy.context.scene.name)\nraise ValueError")
    crypt = str(root / "sample_scenes/crypt.blend")
    arguments = ["-b", crypt, "--python-exit-code", "7", "-P", str(script), "--", "-x"]
    start = (f"import runpy, sys; sys.argv = {['', *arguments]!r}; "
             f"runpy.run_path({str(root / 'addon/batch/blender_wheel.py')!r}, run_name='__main__')")
    answer = subprocess.run([*find_blender(), "-b", "--factory-startup", "--python-expr", start],
                            capture_output=True, text=True)
    assert (answer.returncode, "opened Crypt" in answer.stdout) == (7, True)


def test_a_worker_keeps_its_bytecode_in_the_cache_and_ignores_the_users_python(studio, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit(3)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("DRAWLESS_CACHE", str(tmp_path / "cache"))
    [result] = run(studio.scene("a.obj"), studio.out, format="obj")
    assert result.status == "done", result.error
    assert list((tmp_path / "cache" / "bytecode").rglob("numpy/__init__.*.pyc"))
