import os
import re
import signal
import subprocess

import pytest
from gltf_levels import Gltf

from drawless.batch import run
from drawless.batch.meter import Meter
from drawless.model.jobs import Job


@pytest.mark.parametrize("names", ["a", "ab"], ids=["in this process", "in workers"])
def test_each_step_of_a_scene_is_told_in_order(tmp_path, names):
    level = Gltf({"asset": {"version": "2.0"}, "scenes": [{}]})
    level.node("Wall", level.mesh())
    told = {name: [] for name in names}
    for name in names:
        level.write(tmp_path / f"{name}.glb")
    run(tmp_path, tmp_path / "out", format="glb", working=lambda job, *progress: told[job.stem.name].append(progress))
    for steps in told.values():
        shares, doings = zip(*steps)
        assert list(shares) == sorted(shares) and shares[-1] == 1
        assert {"Opening", "Merging", "Writing"} <= set(doings)


def test_a_log_gets_few_whole_lines_and_is_never_silent_for_long(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("drawless.batch.meter.time", type("Clock", (), {"monotonic": lambda: 0}))
    with Meter() as meter:
        for second in range(600):
            meter.working(Job(tmp_path / "城\x1b.blend", tmp_path / "a", tmp_path), second / 600, "Baking")
            meter._log(second)
    lines = capfd.readouterr().err.split("\n")
    assert lines[0] == "0:05   1% Baking: 城\\x1b.blend" and 12 < len(lines) < 20
    assert [line[:4] for line in lines[-3:]] == ["8:00", "9:00", ""]


def test_a_terminal_shows_a_bake_and_ctrl_c_stops_it_within_a_pass(studio, blender_command):
    terminal, its_end = os.openpty()
    studio.scene("a.obj")
    blender = subprocess.Popen(
        [*blender_command, "-b", "--factory-startup", "-t", "1", "--python-expr",
         "import os; open('pids', 'w').write(str(os.getpid()))", "-P", studio.root / "scripts/optimize.py", "--",
         "levels", "-o", "out", "--bake-lightmaps", "--lightmap-density", "500", "--lightmap-samples", "1000000"],
        cwd=studio.folder, env=os.environ | {"TERM": "xterm"}, stdout=subprocess.PIPE, stderr=its_end)
    studio.started.append(blender)
    os.close(its_end)
    with open(terminal, "rb", buffering=0) as screen:
        shown = b""
        while shown.count(b"Baking") < 5:  # the clock goes on while Cycles works
            shown += screen.read(1000)
        os.kill(studio.workers()[0], signal.SIGINT)
        assert blender.wait(60) == 130 and studio.written("*") == []
        assert b"Interrupted" in screen.read(10_000)
    assert re.search(rb"\r\[#+-+\] \d:\d\d +\d+% Baking lightmap 1 of 1(, about .* left)?: levels/a.obj +\r", shown)
    assert b"\n" not in shown
