"""Prints what the textures of the sample gallery cost in three.js, under each way of exporting it.

It builds the gallery in a scratch folder, and needs what walk.py needs. glTF-Transform is run if it is on PATH. PSNR is
against Blender's own GLB, in 24 views of 720 lines.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from speed import HERE, Bench
from walk import EXTERNAL, views_from

BUILD = """
import os, sys, bpy
sys.path.insert(0, {samples!r})
from samples import gallery
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath("gallery.blend"))
gallery.build()
bpy.ops.export_scene.gltf(filepath=os.path.abspath("gallery.glb"))
"""
# None is level with a vertex: the software renderer loses the UVs of a triangle with a corner at a depth of exactly 0.
EYES = [[-3, 0.3, 1.7], [1, -3.2, 1.7], [6, 1, 1.7], [10.5, 2, 1.7], [14, -1, 1.7], [18, -2.5, 1.7]]
WEBP = "--fit-textures --texture-format webp --max-texture-memory 15 --max-download 0.34"
EXPORTS = (WEBP, f"{WEBP} --stream",
           "--fit-textures --texture-format ktx2 --max-texture-memory 8 --max-download 3")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(folder := Path(scratch), patience=3600)
        os.chdir(folder)
        (script := folder / "build.py").write_text(BUILD.format(samples=str(HERE.parent / "sample_scenes")))
        bench.script(script)
        levels = {"Blender's GLB": {"url": "/files/gallery.glb"}}
        if peer := shutil.which("gltf-transform"):
            bench.run(peer, "optimize", "gallery.glb", "peer.glb", "--compress", "false", "--simplify", "false",
                      "--texture-compress", "webp", "--texture-size", "512")
            levels["glTF-Transform, WebP at 512"] = {"url": "/files/peer.glb"}
        for number, flags in enumerate(EXPORTS):
            bench.run(sys.executable, HERE.parent / "scripts" / "batch.py", "gallery.glb", "-o", f"out{number}",
                      "--engine", "three", "--walk-from", "PlayerStart", *flags.split())
            levels[f"`{flags}`"] = {"url": f"/files/out{number}/gallery.glb",
                                    "helper": f"/files/out{number}/drawless.js"}
        command = ["node", EXTERNAL / "three" / "run.mjs", shutil.which(os.environ.get("CHROMIUM", "chromium")),
                   os.environ.get("NODE_MODULES", EXTERNAL / "node_modules"), folder, "textures.compare"]
        request = {"levels": list(levels.values()), "views": list(views_from(EYES)), "size": (1280, 720)}
        results = json.loads(subprocess.check_output(command, input=json.dumps(request), text=True))
        print("| | GPU textures | Download | Before the first frame | PSNR, mean and worst |\n" + "|---" * 5 + "|")
        for name, each in zip(levels, results, strict=True):
            download, first = (sum(len(gzip.compress((folder / file).read_bytes(), 6)) for file in set(each[key]))
                               for key in ("files", "first"))
            print(f"| {name} | {each['textures'] / 1e6:.1f} MB | {download / 1e6:.2f} MB | {first / 1e6:.2f} MB | "
                  f"{mean(each['psnr']):.1f}, {min(each['psnr']):.1f} |")
        os.chdir(HERE)


if __name__ == "__main__":
    main()
