"""blender -b [SCENE.blend] -P scripts/optimize.py -- [INPUT...] -o DIR [options]"""

import runpy
from pathlib import Path

load = runpy.run_path(str(Path(__file__).resolve().parents[1] / "addon" / "launch.py"))["load"]
load("batch.cli").run_script()
