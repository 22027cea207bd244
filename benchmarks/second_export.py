"""Times a first export of a .blend, and then one after each of some small edits, through the headless script.

    python3 benchmarks/second_export.py lab.blend --preset phone --bake-lightmaps

Each edit is made to the open scene and is not saved. The results go into a cache of their own.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import HERE, Bench, load

FIRST = "item = next(each for each in bpy.context.scene.objects if each.type == {!r} and {}); "
EDITS = {
    "The first export": "",
    "A property on a moving object": FIRST.format("MESH", "each.animation_data") + "item['locked'] = True",
    "Its clip goes further": FIRST.format("MESH", "each.animation_data") + (
        "item.location.z += 0.2; item.keyframe_insert('location', frame=item.animation_data.action.frame_range[1] + 9);"
        "bpy.context.scene.frame_set(bpy.context.scene.frame_current)"),
    "A moved lamp": FIRST.format("LIGHT", "True") + "item.location.x += 0.5",
}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    print("| Edit | Time | Of the first |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for path in load("fetching").cache_folder().glob("*"):  # libraries and compiled code are no part of the time
            if path.name != "results":
                Path(scratch, path.name).symlink_to(path)
        blender, times = Bench(Path(scratch), 0).blender, []
        for name, edit in EDITS.items():
            started = time.perf_counter()
            subprocess.run([*blender, sys.argv[1], "--python-expr", f"import bpy; {edit}", "-P",
                            HERE.parent / "scripts" / "optimize.py", "--", "-o", Path(scratch, "out"), *sys.argv[2:]],
                           env=os.environ | {"DRAWLESS_CACHE": scratch}, check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - started)
            print(f"| {name} | {times[-1]:.1f} s | {times[-1] / times[0]:.0%} |", flush=True)


if __name__ == "__main__":
    main()
