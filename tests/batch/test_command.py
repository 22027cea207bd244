import json
import os
import signal
import subprocess
import sys

import pytest

from drawless.batch import UsageError, run
from drawless.outputs import Outputs


def statuses(results):
    return {result.job.stem.name: result.status for result in results}


def test_a_folder_shares_its_blenders_and_a_bad_file_fails_alone(studio):
    for name in ("a.obj", "b.OBJ", "森 の/城 1.obj", "mobile/c.obj", "mobile/d.obj"):
        studio.scene(name, quads=4)
    (studio.levels / "broken.blend").write_bytes(b"BLENDER-v403" + bytes(9))
    (studio.levels / "drawless.toml").write_text("[overrides.mobile]\nmax-vertices = 8")
    status, text = studio.finish(studio.start_batch("--jobs", "2"))
    assert status == 1
    assert "5 done, 0 skipped, 1 failed" in text and "Error: levels/broken.blend: Blender" in text
    assert studio.written() == ["a.fbx", "b.fbx", "mobile/c.fbx", "mobile/d.fbx", "森 の/城 1.fbx"]
    reports = [json.loads((studio.out / f"{name}.report.json").read_bytes()) for name in ("a", "mobile/c")]
    assert [report["after"]["draw_calls"] for report in reports] == [1, 2]
    assert len(studio.workers()) <= 3
    assert list(studio.temp.iterdir()) == []


def test_a_second_run_redoes_just_what_changed(studio):
    names = ("same", "touched", "edited", "material", "texture", "arrived", "setting", "deleted", "damaged")
    for name in names:
        studio.scene(f"{name}.obj", header=f"mtllib {name} lib.mtl\nusemtl Paint\n")
        (studio.levels / f"{name} lib.mtl").write_text(f"newmtl Paint\nmap_Kd {name}.ppm\n")
        if name != "arrived":
            (studio.levels / f"{name}.ppm").write_bytes(b"P6 1 1 255\nabc")
    assert statuses(run(studio.levels, studio.out, jobs=1)) == dict.fromkeys(names, "done")
    assert statuses(run(studio.levels, studio.out, format="fbx")) == dict.fromkeys(names, "skipped")
    assert len(studio.workers()) == 1

    os.utime(studio.levels / "touched.obj", (1, 1))
    studio.scene("edited.obj", quads=3)
    (studio.levels / "material lib.mtl").write_text("newmtl Paint\nKd 1 0 0\n")
    for name in ("texture", "arrived"):
        (studio.levels / f"{name}.ppm").write_bytes(b"P6 1 1 255\nxyz")
    (studio.levels / "drawless.toml").write_text("[overrides.'setting.*']\nsort = 'none'")
    (studio.out / "deleted.fbx").unlink()
    (studio.out / "damaged.fbx").write_text("half")
    expected = dict.fromkeys(names, "done") | {"same": "skipped", "touched": "skipped"}
    assert statuses(run(studio.levels, studio.out, jobs=1)) == expected
    assert statuses(run(studio.levels / "same.obj", studio.out, force=True)) == {"same": "done"}


def test_another_drawless_redoes_the_scene(studio, monkeypatch):
    run(studio.scene("a.obj"), studio.out)
    monkeypatch.setattr("drawless.batch.runner.code_digest", lambda: "the next version")
    assert statuses(run(studio.levels, studio.out)) == {"a": "done"}


def test_a_scene_over_budget_fails_every_time(studio):
    studio.scene("small.obj", quads=2)
    studio.scene("large.obj", quads=3)
    for small in ("done", "skipped"):
        results = run(studio.levels, studio.out, jobs=1, max_vertices=4, max_draw_calls=2)
        assert statuses(results) == {"large": "failed", "small": small}
    assert results[0].error == "Over budget: 3 draw calls, and max-draw-calls is 2."
    assert studio.written() == ["small.fbx"]


@pytest.mark.parametrize(("number", "cause"), [(signal.SIGTERM, "SIGTERM"), (9, "was killed")])
def test_a_blender_that_dies_fails_one_scene(studio, number, cause):
    studio.stalling_scene("doomed.obj")
    studio.scene("next.obj")
    batch = studio.start_batch("--jobs", "1")
    studio.wait_until_stalled()
    os.killpg(studio.workers()[0], number)
    status, text = studio.finish(batch)
    assert status == 1 and cause in text
    assert studio.written() == ["next.fbx"]


def test_a_scene_that_hangs_is_timed_out(studio):
    studio.stalling_scene("hangs.obj")
    [result] = run(studio.levels, studio.out, timeout=0.5)
    assert (result.status, result.error) == ("failed", "Timed out after 0.5 s.")
    studio.wait_until_workers_are_gone()


def test_ctrl_c_leaves_nothing_partial_and_the_next_run_resumes(studio):
    studio.scene("first.obj", quads=20)
    studio.stalling_scene("second.obj")
    studio.scene("third.obj")
    batch = studio.start_batch("--jobs", "1")
    studio.wait_until_stalled()
    unfinished = Outputs(studio.out / "second")
    unfinished.stage(unfinished.path(".fbx")).write_text("half")
    batch.send_signal(signal.SIGINT)
    assert studio.finish(batch)[0] == 130
    studio.wait_until_workers_are_gone()
    assert {name.split(".")[0] for name in studio.written("*")} == {"first"}
    studio.end_stall()
    assert "2 done, 1 skipped, 0 failed" in studio.finish(studio.start_batch("--jobs", "1"))[1]


@pytest.mark.parametrize("flags", [("--jobs", "0"), ("--timeout", "soon"), ("--config", "none.toml"), ("--frce",)])
def test_wrong_usage_is_one_line_and_starts_nothing(studio, flags):
    studio.scene("a.obj")
    status, text = studio.finish(studio.start_batch(*flags))
    assert status == 2 and text.count("\n") == 1
    assert not studio.out.exists()


def test_the_api_names_a_misspelt_setting(tmp_path):
    with pytest.raises(UsageError, match=r"max.vertices"):
        run("a.blend", tmp_path, max_vertexes=5)


def test_the_script_inside_blender_is_quiet_and_sets_the_exit_status(studio, blender_command):
    def optimize(*arguments):
        command = [*blender_command, "-b", "--factory-startup", "-P", studio.root / "scripts/optimize.py", "--"]
        return subprocess.run([*command, *arguments], cwd=studio.folder, capture_output=True, text=True)

    studio.scene("a.obj")
    done = optimize("levels", "-o", "out", "--format", "glb")
    assert done.returncode == 0 and "Wrote out/a.glb" in done.stdout
    assert "OBJ import" not in done.stdout and "INFO" not in done.stdout
    assert optimize("missing.glb", "-o", "out").returncode == 1
    assert optimize("-o", "out").returncode == 2


def test_ctrl_c_while_the_command_is_imported_gives_one_line(root):
    code = ("import runpy, signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); sys.addaudithook("
            "lambda event, what: event == 'import' and what[0] == 'argparse' and signal.raise_signal(signal.SIGINT)); "
            f"runpy.run_path({str(root / 'scripts/batch.py')!r})")
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "Error: Interrupted.\n")
