"""`drawless view`, from the command to a walk in Chromium."""

import json
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from engine_runs import EXTERNAL
from two_rooms import STARTS, two_rooms

from drawless.batch.job import run_job
from drawless.model.jobs import Job

PHONE = "{ viewport: { width: 240, height: 480 }, hasTouch: true, isMobile: true }"


@pytest.fixture(scope="module")
def do(tool, node_modules):
    """Takes a step in the browser, lets some frames pass, and returns what the page shows."""
    def step(script="", frames=2):
        print(json.dumps([script, frames]), file=browser.stdin, flush=True)
        shown = json.loads(browser.stdout.readline())
        assert shown.pop("errors") == []
        return shown

    with subprocess.Popen([tool("node"), EXTERNAL / "three/view.mjs", tool("chromium"), node_modules],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as browser:
        yield step


@pytest.fixture
def view():
    """Runs the command, with the files of three.js that the extension bundles, and returns the address."""
    def start(model):
        viewer = undo.enter_context(subprocess.Popen(
            [sys.executable, EXTERNAL.parents[1] / "scripts/batch.py", "view", model, "--no-browser"],
            stdout=subprocess.PIPE, text=True))
        undo.callback(viewer.terminate)
        viewers.append(viewer)
        return next(line.split()[-1] for line in viewer.stdout if " is at " in line)

    viewers = []
    with ExitStack() as undo:
        yield start
    assert [viewer.returncode for viewer in viewers] == [0] * len(viewers)


def export(folder, **options):
    options = {"engine": "three", "walk_start": STARTS, **options}
    return run_job(Job(folder / "level.glb", folder / "out/level", folder / "out", (options,))).report


def redness(shown):
    red, green, _, _ = np.reshape(shown["picture"], (-1, 4)).T
    return red - green


def test_the_file_that_ships_is_walked_with_keys_and_mouse(do, view, tmp_path):
    model = two_rooms().optimized(tmp_path, engine="three", walk_start=STARTS).path.replace(tmp_path / "shipped é.glb")
    model.with_suffix(".report.json").write_text('{"older_outputs": [')
    start = do(f"await open('{view(model)}'); await says('notice', 'report cannot be read')")
    assert start["eye"] == [2, 0, 1.6] and start["status"] == "" and not start["hasViews"]
    unhidden = do("await click('visibility')")
    assert 0 < start["draws"] < unhidden["draws"] and start["triangles"] < unhidden["triangles"]
    assert do("await page.keyboard.press('v')") == start
    turned = do("await page.mouse.move(300, 100); await page.mouse.down(); await page.mouse.move(470, 100)")
    assert turned["picture"] != start["picture"]
    at_wall = do("await page.mouse.move(300, 100); await page.keyboard.down('w')", 10)
    assert 7.2 < at_wall["eye"][0] < 8 and at_wall["status"] == ""
    assert do("await page.keyboard.press('f')", 3)["status"].startswith("Outside the walk")


def test_a_missed_budget_is_one_click_away_and_each_export_shows_in_place(do, view, tmp_path):
    two_rooms().write(tmp_path / "level.glb")
    worst, model = export(tmp_path, max_view_triangles=1)["views"]["worst_triangles"], tmp_path / "out/level.glb"
    assert not model.exists()
    assert do(f"await open('{view(model)}'); await says('notice', 'was not written')")["eye"] == [2, 0, 1.6]
    there = do("await click('mostTriangles')", 4)
    assert there["eye"] == pytest.approx(worst["eye"], abs=0.051)
    assert there["triangles"] == pytest.approx(worst["triangles"], rel=0.1)
    plain = do("await click('xray')")
    assert np.mean(redness(there) > redness(plain) + 4) > 0.02 and plain["triangles"] == there["triangles"]

    export(tmp_path, walk_start=STARTS[3:], instancing="never")
    assert not (tmp_path / "out/level.rejected.zip").exists()
    again = do("await until(() => !document.getElementById('notice').textContent)")
    assert again["eye"] == there["eye"] and again["hasViews"]
    assert np.abs(np.subtract(again["picture"], plain["picture"])).mean() < 1
    assert do("await click('restart')")["eye"] == [16, 0, 1.6]

    export(tmp_path, max_triangles=1)
    stale = do("await says('notice', 'from an earlier export')")
    assert not stale["hasViews"] and do("await click('restart')")["eye"] == [16, 0, 1.6]
    model.write_bytes(model.read_bytes()[:-2000])
    cut = do("await says('fault', 'cut short')")
    assert cut["triangles"] == stale["triangles"]


def test_the_worst_view_is_shown_with_its_doors_open(do, view, tmp_path):
    level = two_rooms()
    level.json["nodes"][6]["extras"] = {"drawless_keep": True}  # the wall between the rooms
    level.write(tmp_path / "level.glb")
    worst = export(tmp_path)["views"]["worst_triangles"]["triangles"]
    opened = do(f"await open('{view(tmp_path / 'out/level.glb')}'); await click('mostTriangles')", 4)["triangles"]
    assert opened == pytest.approx(worst, rel=0.1)
    assert do("await click('doors')")["triangles"] < 0.7 * opened


def test_a_plain_glb_is_walked_by_touch_from_its_player_start(do, view, tmp_path):
    level = two_rooms()
    level.node("PlayerStart", translation=[2, 0.5, 0])
    level.write(tmp_path / "plain.glb")
    start = do(f"await open('{view(tmp_path / 'plain.glb')}', {PHONE})")
    assert start["eye"] == [2, 0, 1.6]
    assert 7.2 < do("await drag(60, 400, 0, -80)", 10)["eye"][0] < 8
    do("await lift(); await drag(130, 60 * 5, 100, 0)")
    x, y, _ = do("await lift(); await drag(60, 400, 0, -80)", 3)["eye"]
    assert 7.2 < x < 8 and y < -0.5  # along the wall, to the right
