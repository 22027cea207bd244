"""Makes the zip files beside it: a small level with its scripts, as a released Drawless wrote it for each engine.

    git worktree add ../released a7edf5a
    .venv/bin/python tests/external/released/make.py ../released

Those of a7edf5a were baked in Blender 4.3. Never make a release's files again, since they stand for what people have
in their games. Add those of a new release beside them.
"""

import runpy
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CHECKOUT = Path(sys.argv[1]).resolve()
sys.path.insert(0, str(CHECKOUT / "tests"))
runpy.run_path(str(CHECKOUT / "addon" / "launch.py"))["load"]("version")

import numpy as np  # noqa: E402
from gltf_levels import Gltf  # noqa: E402
from halls import hill  # noqa: E402
from solids import BOX  # noqa: E402

from drawless.formats.gltf.document import INDEX_BUFFER  # noqa: E402

OPTIONS = ["--walk-start", "-11", "0", "1", "--walk-start", "11", "0", "1", "--lods", "--collision", "mesh",
           "--bake-lightmaps", "--lightmap-density", "2", "--lightmap-samples", "16", "--verify"]


def write_halls(path):
    """Two closed white halls, each with three mounds and a kept crate. The west has a red lamp, the east a blue one."""
    level, lamps = Gltf(), []
    white = level.material("White", (0.8, 0.8, 0.8))
    box = level.primitive(white, POSITION=BOX[:, ::-1].reshape(-1, 3), NORMAL=None, TEXCOORD_0=None)
    walls = level.mesh(box | {"indices": level.add_accessor(np.arange(36, dtype=np.uint16)[:, None], INDEX_BUFFER)})
    mound, crate = level.mesh(hill(level, 16, white)), level.mesh(hill(level, 10, white))
    for name, side, colour in (("West", -1, (1, 0.1, 0.1)), ("East", 1, (0.1, 0.1, 1))):
        level.node(f"{name} Hall", walls, translation=[9 * side, 2, 0], scale=[10, 4, 5])
        for number in range(3):
            level.node(f"{name} Mound {number}", mound, translation=[6 * side, 0.1, 1.5 * number - 1.5])
        level.node(f"{name} Crate", crate, translation=[7.5 * side, 0.3, 0], extras={"drawless_keep": True})
        level.node(f"{name} Lamp", translation=[10 * side, 3, 0],
                   extensions={"KHR_lights_punctual": {"light": len(lamps)}})
        lamps.append({"type": "point", "color": colour, "intensity": 3000})
    level.json |= {"extensionsUsed": ["KHR_lights_punctual"], "extensions": {"KHR_lights_punctual": {"lights": lamps}}}
    level.write(path)


commit = subprocess.check_output(["git", "-C", CHECKOUT, "rev-parse", "--short=7", "HEAD"], text=True).strip()
with tempfile.TemporaryDirectory() as scratch:
    write_halls(Path(scratch, "level.glb"))
    for engine, more in (("three", ["--instancing", "always"]), ("godot", [])):
        subprocess.run([sys.executable, CHECKOUT / "scripts" / "batch.py", "level.glb", "-o", engine,
                        "--engine", engine, *OPTIONS, *more], cwd=scratch, check=True)
        with zipfile.ZipFile(Path(__file__).with_name(f"{commit}_{engine}.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(Path(scratch, engine).rglob("*")):
                if path.is_file() and ".report." not in path.name and not path.name.startswith((".", "index.")):
                    archive.write(path, path.relative_to(Path(scratch, engine)))
