"""Exports each level, follows each piece of its advice, and prints whether it came true by the report's own figures.

Advice comes true if the figure is within a factor of 1.5 of the estimate, and gains at least two thirds of what was
promised. With no estimate, it must be under the promised bound. The exit status is 1 after a miss. Advice that takes
an edit of the level is listed, but not followed.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from speed import load

came_true = load("model.advice").came_true
run = load("batch.runner").run


def exported(level: Path, settings: dict[str, Any]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        (result,) = run(level, folder, jobs=1, **settings)
    if result.status == "failed":
        print(f"{level.name} with {settings} failed: {result.error}", file=sys.stderr)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("levels", nargs="+", type=Path)
    parser.add_argument("--settings", action="append", type=json.loads, metavar="JSON",
                        help='to start from, such as {"engine": "godot"}. Repeat it for several (default: three.js)')
    parser.add_argument("--skip", action="append", default=[], metavar="OPTION", help="leave out advice that sets it")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="remember what following gave, for the next run")
    arguments = parser.parse_args()
    known = json.loads(arguments.keep.read_text()) if arguments.keep and arguments.keep.exists() else {}
    misses = 0
    print("| Level | Settings | Advice | Figure | Now | Estimate | Followed | |\n" + "|---" * 8 + "|")
    for level in arguments.levels:
        for settings in arguments.settings or [{"engine": "three"}]:
            for advice in exported(level, settings).report.get("advice", ()):
                got, verdict = None, "not followed"
                if advice["settings"] and advice["settings"].keys().isdisjoint(arguments.skip):
                    wanted = settings | advice["settings"]
                    if (key := json.dumps([level.name, wanted], sort_keys=True)) not in known:
                        result = exported(level, wanted)
                        known[key] = result.report["after"] if result.status == "done" else {}
                    got = known[key].get(advice["figure"])
                    verdict = "true" if got is not None and came_true(advice, got) else "MISSED"
                    if arguments.keep:
                        arguments.keep.write_text(json.dumps(known))
                misses += verdict == "MISSED"
                cells = (level.stem, " ".join(map(str, settings.values())), advice["title"], advice["figure"],
                         advice["now"], advice["estimate"] or f"at most {advice['at_most']}", got, verdict)
                print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
