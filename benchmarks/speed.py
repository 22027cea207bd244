"""Times Drawless beside its peers, file to file and in an open session, and prints a table. Linux and macOS.

gltfpack and gltf-transform (npm: gltfpack, @gltf-transform/cli) are run if they are on PATH.
"""

import argparse
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).resolve().parent
load = runpy.run_path(str(HERE.parent / "addon" / "launch.py"))["load"]

BUILT = ("ten", "town", "village", "materials", "terrain", "scatter", "city", "kit")
GROWING = {"clips": 30, "shape-keys": 40, "properties": 1200, "mills": 300}  # objects, and then ten times as many
AFTER_GLTF_EXPORT = {
    "gltfpack": "-noq -mm -kv -i {source} -o {result}",
    "gltf-transform": "optimize {source} {result} --compress false --simplify false --instance false "
                      "--texture-compress false --sparse false --prune-attributes false",
}


@dataclass
class Run:
    seconds: float
    megabytes: float
    finished: bool

    def then(self, other: "Run") -> "Run":
        return Run(self.seconds + other.seconds, max(self.megabytes, other.megabytes), other.finished)


class Bench:
    def __init__(self, folder: Path, patience: float) -> None:
        self.folder, self.patience = folder, patience

    @cached_property
    def blender(self) -> list[str]:
        return [*load("batch.blender").find_blender(), "-b", "--factory-startup", "--python-exit-code", "1"]

    def run(self, *command: object) -> Run:
        """The time is the whole process's, unless it prints one of its own."""
        log, environment = self.folder / "log.txt", os.environ | {"DRAWLESS_CACHE_SIZE": "0"}  # each run is a first one
        with log.open("wb") as output:
            started = time.perf_counter()
            process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, start_new_session=True,
                                       env=environment)
            timer = threading.Timer(self.patience, os.killpg, (process.pid, signal.SIGKILL))
            timer.start()
            _, status, usage = os.wait4(process.pid, 0)
            timer.cancel()
        seconds, text = time.perf_counter() - started, log.read_text(errors="replace")
        if status and seconds < self.patience:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{text[-2000:]}")
        own = re.search(r"^SECONDS (\S+)", text, re.MULTILINE)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Run(float(own[1]) if own else seconds, megabytes, not status)

    def script(self, path: Path, *arguments: object) -> Run:
        return self.run(*self.blender, "-P", path, "--", *arguments)

    def optimize(self, scene: Path, *options: object) -> Run:
        return self.script(HERE.parent / "scripts" / "optimize.py", scene, "-o", self.folder / "out", *options)

    def pack(self, tool: str, source: Path) -> Run:
        result = self.folder / f"{tool}.glb"
        return self.run(tool, *(word.format(source=source, result=result) for word in AFTER_GLTF_EXPORT[tool].split()))

    def scene(self, name: str, kit: Path | None) -> Path:
        if name not in BUILT:
            return Path(name).resolve()
        return self.built(name, self.folder / f"{name}.blend", *([kit] if kit and name == "kit" else []))

    def built(self, name: str, path: Path, *arguments: object) -> Path:
        if not path.exists():
            subprocess.run([*self.blender, "-P", HERE / "make_scene.py", "--", name, path, *map(str, arguments)],
                           check=True, stdout=subprocess.DEVNULL)
        return path

    def growth(self, name: str, task: str) -> None:
        counts = GROWING[name], 10 * GROWING[name]
        few, many = (self.optimize(self.built(name, self.folder / f"{name}-{count}.blend", count), "--format", task)
                     for count in counts)
        ratio = f"{many.seconds / few.seconds:.1f}" if many.finished else "not finished"
        print(f"| {name} | {task} | {counts[0]:,} in {few.seconds:.1f} s | {counts[1]:,} in {many.seconds:.1f} s | "
              f"{ratio} |", flush=True)

    def compare(self, scene: Path, task: str) -> None:
        peers = {}
        if task == "session":
            ours, peers["Join"] = (self.script(HERE / "in_blender.py", scene, work) for work in ("optimize", "join"))
        else:
            ours = self.optimize(scene, "--format", task)
            source = self.folder / f"exported.{task}"
            export = peers["Blender's export"] = self.script(HERE / "in_blender.py", scene, "export", source)
            for tool in AFTER_GLTF_EXPORT:
                if task == "glb" and export.finished and shutil.which(tool):
                    peers[f"export + {tool}"] = export.then(self.pack(tool, source))
        for peer, theirs in peers.items():
            over = "" if theirs.finished else "over "
            ratio = f"{over}{theirs.seconds / ours.seconds:.1f}" if ours.finished else "not finished"
            print(f"| {scene.stem} | {task} | {ours.seconds:.1f} s, {ours.megabytes:,.0f} MB | {peer} | "
                  f"{over}{theirs.seconds:.1f} s, {theirs.megabytes:,.0f} MB | {ratio} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=BUILT[:6], help=f"{', '.join(BUILT)}, or .blend and .glb files")
    parser.add_argument("--tasks", default="glb,fbx", help="any of glb, fbx, obj, blend and session")
    parser.add_argument("--growth", action="store_true", help="time scenes of kept objects at two sizes, with no peers")
    parser.add_argument("--kit", type=Path, help="a folder of glTF pieces, for the scene `kit`")
    parser.add_argument("--patience", type=float, default=120, help="seconds after which a run is stopped")
    parser.add_argument("--folder", type=Path, help="keep the built scenes here for the next run")
    arguments = parser.parse_args()
    if "kit" in arguments.scenes and not arguments.kit:
        parser.error("the scene `kit` needs --kit")
    print("| Scene | Task | Objects | Ten times as many | Times as long |\n|---|---|---|---|---|" if arguments.growth
          else "| Scene | Task | Drawless | Peer | The peer's | Times as fast |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((arguments.folder or Path(scratch)).resolve(), arguments.patience)
        bench.folder.mkdir(parents=True, exist_ok=True)
        for name in GROWING if arguments.growth else arguments.scenes:
            for task in arguments.tasks.split(","):
                if arguments.growth:
                    bench.growth(name, task)
                else:
                    bench.compare(bench.scene(name, arguments.kit), task)


if __name__ == "__main__":
    main()
