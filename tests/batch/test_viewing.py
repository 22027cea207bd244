"""`drawless view`: its command line, what its server gives and refuses, and fetching three.js."""

import base64
import hashlib
import io
import json
import tarfile
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path

import pytest
from gltf_files import quad

from drawless.batch import command
from drawless.errors import DrawlessError
from drawless.viewer import three_fetching
from drawless.viewer.server import Server


@contextmanager
def serving(level):
    with Server(level, level.parent, 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def get(tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in ("out/a level é.glb", "out/page.html", "out/.env", "out/textures/light.png", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name, "utf-8")
    for name, target in {"up": tmp_path, "notes.txt": tmp_path / "notes.txt", "light.png": out / "textures/light.png",
                         "circle": out / "circle"}.items():
        (out / name).symlink_to(target)

    def get(path, host=None):
        connection = HTTPConnection(*server.server_address)
        connection.request("GET", path, headers={"Host": f"{host}:{server.port}"} if host else {})
        with connection.getresponse() as answer:
            return answer.status, answer.headers["Content-Type"], answer.read().decode()

    with serving(out / "a level é.glb") as server:
        assert server.server_address[0] == "127.0.0.1"
        yield get


def test_the_levels_files_are_served_and_none_as_a_page(get):
    assert json.loads(get("/.level")[2]) == "a level é.glb"
    assert get("/a%20level%20%C3%A9.glb?again", "localhost") == (200, "application/octet-stream", "out/a level é.glb")
    assert get("/light.png") == (200, "image/png", "out/textures/light.png")
    assert get("/page.html")[:2] == (200, "application/octet-stream")
    assert "<canvas>" in get("/")[2] and "loadLevel" in get("/.drawless/drawless.js")[2]


def test_nothing_else_is_served(get, tmp_path):
    paths = ["/../notes.txt", "/%2e%2e%2fnotes.txt", "/notes.txt", "/up/notes.txt", f"/%2f{tmp_path}/notes.txt",
             "/.viewer/../server.py", "/.env", "/textures/", "/circle", "/missing", "/a%00", "/" + "a" * 5000]
    assert [path for path in paths if get(path)[0] != 404] == []
    assert [get("/light.png", host)[0] for host in ("other.test", "localhost.other.test")] == [403, 403]


@pytest.fixture
def drawless(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "on_interrupt", lambda handler: None)
    monkeypatch.setattr(command.logging, "disable", lambda: None)
    return lambda *argv: (command.main(list(argv)), capsys.readouterr().err)


def test_an_input_may_be_called_view(drawless):
    Path("view").mkdir()
    quad().write(Path("view/level.glb"))
    assert drawless("view", "-o", "out", "--format", "glb")[0] == 0 and Path("out/level.glb").is_file()


def test_wrong_usage_is_named(drawless):
    Path("level.glb").touch()
    for argv, cause in {"level.fbx": "no .glb", "other.glb": "missing", "level.glb --three .": "not the pack"}.items():
        status, message = drawless("view", *argv.split())
        assert status == 2 and cause in message
    Path("build").mkdir()
    Path(three_fetching.MODULE).touch()
    with serving(Path("level.glb")) as server:
        status, message = drawless("view", "level.glb", "--three", ".", "--port", str(server.port))
    assert status == 1 and f"Cannot listen on port {server.port}" in message


def test_three_is_fetched_once_and_only_with_its_checksum(tmp_path, monkeypatch):
    (package := tmp_path / f"three/-/three-{three_fetching.THREE.version}.tgz").parent.mkdir(parents=True)
    with tarfile.open(package, "w:gz") as archive:
        for name in (three_fetching.MODULE, "src/Three.js"):
            archive.addfile(tarfile.TarInfo(f"package/{name}"), io.BytesIO())
    with serving(tmp_path / "level.glb") as registry:
        for name, value in {"PATH": "", "NPM_CONFIG_REGISTRY": registry.url, "no_proxy": "*",
                            "DRAWLESS_CACHE": str(tmp_path / "cache")}.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(DrawlessError, match="wrong checksum"):
            three_fetching.fetch_three()
        digest = base64.b64encode(hashlib.sha512(package.read_bytes()).digest())
        monkeypatch.setattr(three_fetching, "THREE", replace(three_fetching.THREE, sha512=digest))
        folder = three_fetching.fetch_three()
    assert [path for path in folder.parent.rglob("*") if path.is_file()] == [folder / three_fetching.MODULE]
    assert three_fetching.fetch_three() == folder


def test_the_viewer_has_the_three_that_is_tested():
    tested = json.loads((Path(__file__).parents[1] / "external/package.json").read_text())
    assert tested["dependencies"]["three"] == three_fetching.THREE.version
