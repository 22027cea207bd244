"""blender -b [SCENE.blend] -P scripts/optimize.py -- [INPUT...] -o DIR [options]"""

import runpy
import sys
import traceback
from pathlib import Path

try:
    load = runpy.run_path(str(Path(__file__).resolve().parents[1] / "addon" / "launch.py"))["load"]
    load("batch.cli").run_script()
except Exception:  # Blender would exit with 0
    sys.exit(traceback.format_exc())
