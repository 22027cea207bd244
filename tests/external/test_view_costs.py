"""The report's worst views cost in three.js what it says."""

import json

from engine_runs import EXTERNAL, run
from halls import STARTS, halls
from plants import grove

CASES = {"plain": {"viewpoint": (-9, 0, 1.5)}, "walked": STARTS,
         "far": {"viewpoint": (-150, 0, 1.5), "lods": True},
         "pictured": {"viewpoint": (-45, 0, 1.5), "lods": True, "impostors": True}}


def test_three_draws_what_the_report_says(tmp_path, tool, node_modules):
    views = []
    for name, options in CASES.items():
        (tmp_path / name).mkdir()
        level = grove(ground=True) if "impostors" in options else halls()
        out = level.optimized(tmp_path / name, engine="three", **options)
        views.append([out.report["views"][each] for each in ("worst_draw_calls", "worst_triangles")])
    (tmp_path / "drawless.js").write_bytes(out.path.with_name("drawless.js").read_bytes())
    drawn = run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, tmp_path, "views.drawn",
                input=json.dumps({"levels": [f"{name}/out/level.glb" for name in CASES], "views": views}))
    assert json.loads(drawn.stdout) == [[[view["draw_calls"], view["triangles"]] for view in two] for two in views]
