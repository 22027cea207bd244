"""How the pages look in a browser is tested in tests/external."""

import base64
import re

import bpy
import numpy as np

from drawless.model.jobs import Job, Result
from drawless.pages.heat import COLOURS, heat_map
from drawless.pages.index import write_index


def test_the_heat_map_has_the_sky_on_top_and_the_left_hand_on_the_left(tmp_path):
    cube = np.zeros((6, 8, 8), int)
    cube[0, 4:], cube[2], cube[4] = 1, 2, 40  # the upper half of +X, +Y, +Z
    (tmp_path / "heat.png").write_bytes(base64.b64decode(re.search('base64,(.*?)"', heat_map({"after": cube}))[1]))
    image = bpy.data.images.load(str(tmp_path / "heat.png"))
    pixels = np.array(image.pixels[:]).reshape(image.size[1], image.size[0], 4)[::-1]

    def colour(across, down):
        pixel = pixels[int(down * pixels.shape[0]), int(across * pixels.shape[1]), :3]
        return "#" + bytes(np.round(pixel * 255).astype(np.uint8)).hex()

    assert [colour(*at) for at in ((0.5, 0.05), (0.5, 0.4), (0.5, 0.6), (0.25, 0.5), (0.75, 0.5))] == [
        COLOURS[times] for times in ("more", "once", "nothing", "twice", "nothing")]


def test_the_index_replaces_itself_but_not_a_users_own(tmp_path):
    def index(error):
        job = Job(tmp_path / "a.blend", tmp_path / "a", tmp_path)
        return write_index([Result(job, "failed", error)], tmp_path)

    assert index("first") == index("second") == tmp_path / "index.html"
    assert "second" in (tmp_path / "index.html").read_text("utf-8")
    (tmp_path / "index.html").write_text("my game")
    assert "third" in index("third").read_text("utf-8")
    assert (tmp_path / "index.html").read_text() == "my game"
