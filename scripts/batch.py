"""python3 scripts/batch.py INPUT... -o DIR [--jobs N] [--scheduler ADDRESS] [options]"""

import runpy
from pathlib import Path

load = runpy.run_path(str(Path(__file__).resolve().parents[1] / "addon" / "launch.py"))["load"]
load("batch.command").program()
