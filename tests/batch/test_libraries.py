"""How the libraries reach a Python that lacks them. The wheels here are stand-ins, on a local index."""

import functools
import hashlib
import http.server
import os
import subprocess
import sys
import threading
import tomllib
import venv
import zipfile

import pytest
from gltf_files import meshopt_parts, quad, save

from drawless.batch.blender import find_blender
from drawless.library_fetching import PLATFORM, PLATFORMS, PYTHON
from drawless.library_table import LIBRARIES

IMPORT = """
import sys
from addon.libraries import library
from addon.errors import DrawlessError
try:
    print(library("DracoPy").ANSWER)
except DrawlessError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def index(tmp_path):
    """The environment in which it is the only package index, and the cache is empty."""
    folder, abi = tmp_path / "index" / "dracopy", f"cp{PYTHON.replace('.', '')}"
    folder.mkdir(parents=True)
    stem = f"dracopy-{LIBRARIES['DracoPy'].version}"
    with zipfile.ZipFile(path := folder / f"{stem}-{abi}-{abi}-{PLATFORMS[PLATFORM][0]}.whl", "w") as wheel:
        wheel.writestr("DracoPy.py", "from beside import ANSWER")
        wheel.writestr(f"{stem}.data/platlib/beside.py", "ANSWER = 42")
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: DracoPy\nVersion: {stem[8:]}\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    (folder / "index.html").write_text(f'<!DOCTYPE html><a href="{path.name}#sha256={digest}">{path.name}</a>')
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {name: value for name, value in os.environ.items() if not name.startswith("PIP_")} | {
            "PIP_INDEX_URL": f"http://127.0.0.1:{server.server_port}", "PIP_CONFIG_FILE": os.devnull,
            "DRAWLESS_CACHE": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
        server.shutdown()


@pytest.fixture
def bare_python(root, tmp_path, index):
    """Imports DracoPy in a Python that has neither it nor pip. By default, another Python on PATH has pip."""
    def run(path=None):
        return subprocess.run([tmp_path / "bare/bin/python", "-c", IMPORT], cwd=root, capture_output=True, text=True,
                              env=index | {"PATH": str(path or os.path.dirname(sys.executable))})

    venv.create(tmp_path / "bare", symlinks=True)
    return run


def test_with_no_pip_it_says_so_and_still_uses_the_cache(bare_python, tmp_path):
    assert "Install pip" in bare_python(path=tmp_path).stderr
    bare_python()
    assert bare_python(path=tmp_path).stdout == "42\n"


def test_a_library_is_fetched_once_and_that_is_said(bare_python):
    first, second = bare_python(), bare_python()
    assert first.stderr.startswith("Fetching DracoPy") and first.stdout == "42\n", first.stderr
    assert (second.stdout, second.stderr) == ("42\n", "")


def test_a_damaged_download_is_an_error_and_is_not_kept(bare_python, tmp_path):
    with next(tmp_path.glob("index/*/*.whl")).open("ab") as wheel:
        wheel.write(b"more")
    assert "Cannot fetch DracoPy" in bare_python().stderr
    assert not list(tmp_path.glob("cache/libraries/*"))


def test_the_package_pins_the_releases_that_are_fetched(root):
    """A large library may be an optional dependency, which is fetched at first need."""
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    groups = project["dependencies"], *project["optional-dependencies"].values()
    listed = {each.partition(";")[0] for group in groups for each in group}
    assert {f"{row.distribution}=={row.version_for(python)}"
            for row in LIBRARIES.values() for python in ("3.11", "3.13")} < listed


def test_a_worker_is_told_why_its_runner_cannot_fetch(root, tmp_path, index):
    """The index has no meshopt, and this Blender's Python has none of its own."""
    source = save(tmp_path / "level.glb", *meshopt_parts(quad()))
    command = sys.executable, root / "scripts/batch.py", source, "-o", tmp_path / "out", "--format", "fbx"
    answer = subprocess.run(command, env=index | {"BLENDER": find_blender()[0]}, capture_output=True, text=True)
    assert answer.returncode == 1 and "Fetching meshopt" in answer.stderr
    assert "Cannot fetch meshopt" in answer.stdout + answer.stderr


def test_windows_is_shown_the_dlls_that_blender_4_3_leaves_apart(root, tmp_path):
    """Windows is imitated. The files lie as Blender 4.3 unpacks DracoPy's wheel for it."""
    (dlls := tmp_path / "dracopy-2.2.0.data/platlib").mkdir(parents=True)
    (tmp_path / "DracoPy.py").write_text("print('imported')")
    script = ("import os, sys; from addon.libraries import library; sys.path.insert(0, sys.argv[1]); "
              "sys.platform, os.add_dll_directory = 'win32', print; library('DracoPy'); library('DracoPy')")
    answer = subprocess.run([sys.executable, "-c", script, tmp_path], cwd=root, capture_output=True, text=True)
    assert answer.stdout.splitlines() == [str(dlls), "imported"], answer.stderr
