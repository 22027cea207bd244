"""python3 scripts/reference.py: rewrites the option reference in docs/reference/options.md from the declarations."""

import runpy
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "reference" / "options.md"
MARK = "<!-- The rest of this page is written by `python3 scripts/reference.py`. -->\n"

if __name__ == "__main__":
    tables = runpy.run_path(str(ROOT / "addon" / "launch.py"))["load"]("batch.reference").option_tables()
    PAGE.write_text(PAGE.read_text("utf-8").partition(MARK)[0] + MARK + tables, "utf-8", newline="\n")
