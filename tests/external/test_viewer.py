"""`drawless view`, from the command to a walk in Chromium."""

import json
import subprocess
import sys

from engine_runs import EXTERNAL, run
from two_rooms import STARTS, two_rooms


def test_a_level_is_walked_with_keys_and_mouse(tool, node_modules, tmp_path):
    out = two_rooms().optimized(tmp_path, engine="three", walk_start=STARTS)
    with subprocess.Popen([sys.executable, EXTERNAL.parents[1] / "scripts/batch.py", "view", out.path, "--no-browser",
                           "--three", node_modules / "three"], stdout=subprocess.PIPE, text=True) as viewer:
        try:
            url = viewer.stdout.readline().split()[-1]
            shown = json.loads(
                run(tool("node"), EXTERNAL / "three/view.mjs", tool("chromium"), node_modules, url).stdout)
        finally:
            viewer.terminate()
    start = shown["start"]
    assert viewer.returncode == 0 and shown["errors"] == []
    assert start["eye"] == [2, 0, 1.6] and start["status"] == ""
    assert shown["hidden"] == start and 0 < start["draws"] < shown["unhidden"]["draws"]
    assert shown["turned"] and start["triangles"] < shown["unhidden"]["triangles"]
    assert 7.2 < shown["atWall"]["eye"][0] < 8 and shown["atWall"]["status"] == ""
    assert shown["flown"]["status"].startswith("Outside the walk")
