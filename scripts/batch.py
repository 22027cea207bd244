"""python3 scripts/batch.py INPUT... -o DIR [--jobs N] [--scheduler ADDRESS] [options]"""

import sys

try:
    import runpy
    from pathlib import Path

    runpy.run_path(str(Path(__file__).resolve().parents[1] / "addon" / "launch.py"))["command"]()
except KeyboardInterrupt:
    print("Error: Interrupted.", file=sys.stderr)
    sys.exit(130)
