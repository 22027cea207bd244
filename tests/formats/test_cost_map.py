"""The map in the report of a walk, when a view budget is missed."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from two_rooms import STARTS, two_rooms

from drawless.batch.job import run_job
from drawless.model.jobs import Job
from drawless.pages.cost_map import OVER_SCALE, SCALE


@pytest.mark.parametrize("has_sun", [False, True])
def test_a_near_miss_shows_red_and_a_wide_miss_still_tells_places_apart(tmp_path, has_sun):
    level, out = two_rooms(), tmp_path / "out"
    if has_sun:
        level.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "directional"}]}}
        level.json["extensionsUsed"] = ["KHR_lights_punctual"]
        level.node("Sun", extensions={"KHR_lights_punctual": {"light": 0}})
    level.write(tmp_path / "level.glb")

    def mapped(budget):
        options = {"engine": "three", "walk_start": STARTS, "max_view_triangles": budget}
        after = run_job(Job(tmp_path / "level.glb", out / "level", out, (options,))).report["after"]
        page = (out / "level.report.html").read_text("utf-8")
        picture = Image.open(io.BytesIO(base64.b64decode(re.search('alt="Triangles.*?base64,(.*?)"', page)[1])))
        colours = {f"#{bytes(each).hex()}" for each in np.unique(np.reshape(picture.convert("RGB"), (-1, 3)), axis=0)}
        assert ("shadow_triangles" in after) == has_sun
        return after.get("most_triangles_with_shadows", after["most_triangles_in_view"]), colours

    worst, colours = mapped(1)
    assert {OVER_SCALE[0], OVER_SCALE[-1]} <= colours and not colours & set(SCALE)
    _, colours = mapped(worst - 1)
    assert colours & set(OVER_SCALE) and colours & set(SCALE)
    assert not mapped(worst)[1] & set(OVER_SCALE)
