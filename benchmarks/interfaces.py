"""Times each way to run Drawless from a .blend to a GLB, beside glTF export and gltfpack. Linux and macOS.

The floor is a Blender that starts, loads the scene and ends. gltfpack and the installed `drawless` must be on PATH.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from speed import BUILT, HERE, Bench, Run

ENOUGH_SECONDS = 4
COLUMNS = ("Scene", "Floor", "Script", "Batch runner", "Command", "Panel", "Export + gltfpack",
           "Times as fast: script, command", "Times the floor: script, command")


def quickest(run: Callable[[], Run], enough: float) -> float:
    """Of as many runs as it takes to spend that many seconds."""
    seconds = [run().seconds]
    while sum(seconds) < enough:
        seconds.append(run().seconds)
    return min(seconds)


def row(bench: Bench, scene: Path, enough: float) -> list[str]:
    task, plain = HERE / "in_blender.py", bench.folder / "exported.glb"
    options = (scene, "-o", bench.folder / "out", "--format", "glb", "--force")
    times = floor, script, _, command, _, peer = [quickest(run, enough) for run in (
        lambda: bench.script(task, scene, "load"),
        lambda: bench.optimize(scene, "--format", "glb"),
        lambda: bench.run(sys.executable, HERE.parent / "scripts" / "batch.py", *options),
        lambda: bench.run("drawless", *options),
        lambda: bench.script(task, scene, "panel", bench.folder / "panel.glb"),
        lambda: bench.script(task, scene, "export", plain).then(bench.pack("gltfpack", plain)))]
    return [scene.stem, *(f"{seconds:.1f} s" for seconds in times), f"{peer / script:.1f}, {peer / command:.1f}",
            f"{script / floor:.1f}, {command / floor:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["town"], help=f"{', '.join(BUILT[:-1])}, or .blend files")
    parser.add_argument("--enough", type=float, default=ENOUGH_SECONDS, metavar="SECONDS",
                        help="a shorter run is repeated for this long, and the quickest counts")
    parser.add_argument("--folder", type=Path, help="keep the built scenes here for the next run")
    arguments = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((arguments.folder or Path(scratch)).resolve(), patience=600)
        bench.folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.scenes:
            print(f"| {' | '.join(row(bench, bench.scene(name, None), arguments.enough))} |", flush=True)


if __name__ == "__main__":
    main()
