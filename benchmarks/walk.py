"""Prints what a walked level costs in three.js: as a plain GLB, and after gltfpack, glTF-Transform and Drawless.

Options that are not listed here go to Drawless, such as --lods. They must name the start, unless the scene is the
sample castle. Each eye is a random one that the player can reach, and looks level in four directions.

It needs numpy, Chromium (on PATH, or named by CHROMIUM) and `npm install` in tests/external. Each peer is run if it is
on PATH. The renderer is a software one, so frame times follow triangles and pixels far more than draws.
"""

import argparse
import gzip
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any
from urllib.parse import quote

from speed import HERE, Bench, load

EXTERNAL = HERE.parent / "tests" / "external"
CASTLE, CASTLE_START = HERE.parent / "sample_scenes" / "castle.blend", ["--walk-from", "PlayerStart"]
# Both compress and instance. npm's gltfpack has no image encoder, so it leaves textures as they are.
PEERS = {
    "gltfpack": "-cc -mi -kv -i {source} -o {result}",
    "gltf-transform": "optimize {source} {result} --texture-compress webp --texture-size 512",
}
GOLDEN_ANGLE = math.pi * (3 - 5**0.5)  # from each eye to the next, so that views do not all follow the walls


def reachable_eyes(plain: Path, report: dict[str, Any], count: int, seed: int) -> list[list[float]]:
    """Of the walk that the report's run took."""
    walker = {name: value for name, value in report["settings"].items() if name.startswith("walk_")}
    starts = [value for start in report["walk"]["starts"] for value in start]
    settings = load("settings").read_settings(walker | {"walk_from": [], "walk_start": starts, "sort": "none"})
    level = load("formats.gltf.reading").read_gltf(load("formats.gltf.loading").load_gltf(plain), settings).scene
    walked = load("model.progress").completed(load("steps.walk").walk(level, settings))
    return walked.space.random_eyes(count, seed).tolist()


def views_from(eyes: list[list[float]]) -> Iterator[dict[str, object]]:
    """In glTF's axes."""
    for number, (x, y, z) in enumerate(eyes):
        for heading in (number * GOLDEN_ANGLE + quarter * math.pi / 2 for quarter in range(4)):
            yield {"eye": (x, z, -y), "target": (x + math.cos(heading), z, -y - math.sin(heading))}


def measured(folder: Path, files: list[Path], eyes: list[list[float]], rounds: int, lines: int) -> Any:
    """A file with drawless.js beside it is loaded through that."""
    def address(path: Path) -> str | None:
        return f"/files/{quote(path.relative_to(folder).as_posix())}" if path.exists() else None

    size = lines * 16 // 9, lines
    levels = [{"url": address(path), "helper": address(path.with_name("drawless.js")), "size": size} for path in files]
    command = ["node", EXTERNAL / "three" / "run.mjs", shutil.which(os.environ.get("CHROMIUM", "chromium")),
               os.environ.get("NODE_MODULES", EXTERNAL / "node_modules"), folder, "walk.walk"]
    request = {"levels": levels, "views": list(views_from(eyes)), "rounds": rounds}
    return json.loads(subprocess.check_output(command, input=json.dumps(request), text=True))


def row(name: str, figures: dict[str, Any], folder: Path) -> str:
    calls, triangles, times, changed, psnr = ([frame[key] for frame in figures["frames"]]
                                              for key in ("calls", "triangles", "milliseconds", "changed", "psnr"))
    download, first = (sum(len(gzip.compress((folder / file).read_bytes(), 6)) for file in set(figures[key]))
                       for key in ("files", "first"))
    sizes = " | ".join(f"{size / 1e6:.2f} MB" for size in (download, first, figures["textures"], figures["buffers"]))
    return (f"| {name} | {sizes} | {mean(calls):,.0f} ({max(calls):,}) | "
            f"{mean(triangles):,.0f} ({max(triangles):,.0f}) | {mean(times):.1f} ms | "
            f"{mean(psnr):.1f} ({min(psnr):.1f}) | {max(changed):.3%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
                                     allow_abbrev=False)
    parser.add_argument("--scene", type=Path, default=CASTLE, help="a .blend or .glb file")
    parser.add_argument("--eyes", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1, help="chooses the eyes")
    parser.add_argument("--rounds", type=int, default=3, help="frames of each view, of which the quickest counts")
    parser.add_argument("--lines", type=int, default=360, help="the height of each picture, at 16:9")
    parser.add_argument("--folder", type=Path, help="leave each tool's files in this folder")
    arguments, options = parser.parse_known_args()
    scene = arguments.scene.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(folder := Path(arguments.folder or scratch).resolve(), patience=3600)
        folder.mkdir(parents=True, exist_ok=True)
        bench.optimize(scene, "--engine", "three", *(CASTLE_START if scene == CASTLE else ()), *options)
        report = json.loads((folder / "out" / f"{scene.stem}.report.json").read_text("utf-8"))
        if "walk" not in report:
            sys.exit("Name the player's start with --walk-from or --walk-start.")
        files = {"Plain GLB": (plain := folder / "plain.glb")}
        if scene.suffix == ".glb":
            shutil.copyfile(scene, plain)
        else:
            bench.script(HERE / "in_blender.py", scene, "export", plain)
        for peer, words in PEERS.items():
            if shutil.which(peer):
                files[peer] = folder / f"{peer}.glb"
                bench.run(peer, *(word.format(source=plain, result=files[peer]) for word in words.split()))
        files["Drawless"] = folder / "out" / f"{scene.stem}.glb"
        eyes = reachable_eyes(plain, report, arguments.eyes, arguments.seed)
        answer = measured(folder, list(files.values()), eyes, arguments.rounds, arguments.lines)
        print(f"{scene.name}: means of {4 * len(eyes)} views, with the worst in brackets. {answer['renderer']}\n")
        print("| | Download | Before the first frame | GPU textures | GPU buffers | Draws | Triangles | Frame | PSNR | "
              "Changed pixels, worst view |")
        print("|---" * 10 + "|")
        for name, figures in zip(files, answer["levels"], strict=True):
            print(row(name, figures, folder))


if __name__ == "__main__":
    main()
