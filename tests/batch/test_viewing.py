"""`drawless view`: its command line, what its server gives and refuses, and fetching three.js."""

import base64
import hashlib
import io
import json
import os
import re
import tarfile
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path

import pytest
from gltf_files import quad

from drawless.batch import command, run
from drawless.batch.viewing import MODULE
from drawless.errors import DrawlessError
from drawless.library_table import NPM_PACKAGES
from drawless.npm_fetching import fetch_package
from drawless.viewer.level import Level
from drawless.viewer.server import Server

THREE = NPM_PACKAGES["viewer-three"]


@contextmanager
def serving(model):
    with Server(Level(model), model.parent, 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def get(tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in ("out/page.html", "out/other.glb", "out/.env", "out/maps/light.png", "out/a é.textures/page.html",
                 "out/old.textures/moss.webp", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name, "utf-8")
    for name, target in {"up": tmp_path, "a é.textures/notes.txt": tmp_path / "notes.txt",
                         "a é.textures/circle": out / "a é.textures/circle"}.items():
        (out / name).symlink_to(target)
    level = quad()
    level.json["images"] = [{"uri": uri} for uri in ("maps/light.png", "../notes.txt", "up/notes.txt", ".env")]
    level.json["asset"]["extras"] = {"transcoder": "old.textures/"}
    level.write(out / "a é.glb")

    def get(path, host=None):
        connection = HTTPConnection(*server.server_address)
        connection.request("GET", path, headers={"Host": f"{host}:{server.port}"} if host else {})
        with connection.getresponse() as answer:
            return answer.status, answer.headers["Content-Type"], answer.read().decode(errors="replace")

    with serving(out / "a é.glb") as server:
        assert server.server_address[0] == "127.0.0.1"
        yield get


def test_the_levels_files_are_served_and_none_as_a_page(get):
    assert json.loads(get("/.level")[2])["name"] == "a é.glb"
    assert get("/a%20%C3%A9.glb?again", "localhost")[2].startswith("glTF")
    assert get("/maps/light.png") == (200, "image/png", "out/maps/light.png")
    assert get("/old.textures/moss.webp")[:2] == (200, "image/webp")
    assert get("/a%20%C3%A9.textures/page.html")[:2] == (200, "application/octet-stream")
    assert "<canvas>" in get("/")[2] and "loadLevel" in get("/.drawless/drawless.js")[2]


def test_nothing_else_is_served(get, tmp_path):
    paths = ["/page.html", "/other.glb", "/../notes.txt", "/%2e%2e%2fnotes.txt", "/up/notes.txt", "/.env",
             f"/%2f{tmp_path}/notes.txt", "/.viewer/../server.py", "/maps/", "/missing", "/a%00", "/" + "a" * 5000,
             *(f"/a%20%C3%A9.textures/{name}" for name in ("notes.txt", "circle", "../page.html", ".."))]
    assert [path for path in paths if get(path)[0] != 404] == []
    assert [get("/maps/light.png", host)[0] for host in ("other.test", "localhost.other.test")] == [403, 403]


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
    quad().write(Path("level.glb"))
    for argv, cause in {"level.fbx": "no .glb", "other.glb": "no such", "level.glb --three .": "not the pack"}.items():
        status, message = drawless("view", *argv.split())
        assert status == 2 and cause in message
    Path("build").mkdir()
    Path(MODULE).touch()
    with serving(Path("level.glb")) as server:
        status, message = drawless("view", "level.glb", "--three", ".", "--port", str(server.port))
    assert status == 1 and f"Cannot listen on port {server.port}" in message


def test_a_damaged_model_gets_the_readers_own_message(drawless):
    quad().write(Path("level.glb"))
    whole = Path("level.glb").read_bytes()
    for data in (b"", b"version https://git-lfs.github.com/spec/v1", b"<!doctype html>", whole[:40], whole[:-20]):
        Path("level.glb").write_bytes(data)
        (result,) = run("level.glb", "out", format=["glb"])
        assert drawless("view", "level.glb") == (2, f"Error: level.glb: {result.error}\n")


def test_a_model_that_is_out_of_date_is_said_to_be(drawless, tmp_path):
    def notice():
        return Level(model).state["notice"]

    quad().write(source := tmp_path / "level.glb")
    model, report = tmp_path / "out/level.glb", tmp_path / "out/level.report.json"
    run(source, "out", format=["glb"], max_triangles=1)
    assert "The last export failed. Over budget" in drawless("view", str(model))[1]
    run(source, "out", format=["glb"])
    os.utime(report, (0, 0))
    assert notice() == ""
    source.write_bytes(b"")
    assert run(source, "out", format=["glb"])[0].status == "failed"
    assert notice() == "level.glb was saved after this export."
    report.write_text(json.dumps(json.loads(report.read_text()) | {"views": 7}))
    assert "cannot be read" in notice()


def test_three_is_fetched_once_and_only_with_its_checksum(tmp_path, monkeypatch):
    (package := tmp_path / f"three/-/three-{THREE.version}.tgz").parent.mkdir(parents=True)
    with tarfile.open(package, "w:gz") as archive:
        for name in (MODULE, "src/Three.js"):
            archive.addfile(tarfile.TarInfo(f"package/{name}"), io.BytesIO())
    for name, value in {"PATH": "", "NPM_CONFIG_REGISTRY": tmp_path.as_uri(),
                        "DRAWLESS_CACHE": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(DrawlessError, match="wrong checksum"):
        fetch_package(THREE)
    folder = fetch_package(replace(THREE, sha512=base64.b64encode(hashlib.sha512(package.read_bytes()).digest())))
    assert [path for path in folder.parent.rglob("*") if path.is_file()] == [folder / MODULE]
    package.unlink()
    assert fetch_package(THREE) == folder


def test_the_viewer_has_the_three_that_is_tested_and_all_that_is_imported(root):
    assert json.loads((root / "tests/external/package.json").read_text())["dependencies"]["three"] == THREE.version
    scripts = "".join(path.read_text("utf-8") for path in (root / "addon").rglob("*.js"))
    imported = {f"examples/jsm/{name}" for name in re.findall("'three/addons/(.+?)'", scripts)}
    assert imported and [name for name in imported if not name.startswith(THREE.files)] == []
