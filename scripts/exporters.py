"""Unpacks the glTF and FBX add-ons of the oldest and the newest `bpy` wheel. They are Python, so any Blender runs them.

Run as a script, it fetches both and prints their folders.
"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ADD_ONS = ("io_scene_fbx", "io_scene_gltf2")
WHEELS = {"4.2.0": "3.11", "5.3.1": "3.13"}  # each with its Python; oldest first


def fetch_exporters(version: str, cache: Path) -> Path:
    """The folder that holds both add-ons. The wheel is not kept."""
    folder = cache / f"exporters-{version}"
    if folder.is_dir():
        return folder
    print(f"Fetching the bpy {version} wheel (about 500 MB) for its exporters", file=sys.stderr, flush=True)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", "--no-cache-dir", "--no-deps",
                        "--only-binary", ":all:", "--platform", "manylinux_2_28_x86_64",
                        "--python-version", WHEELS[version], "--dest", scratch, f"bpy=={version}"], check=True)
        inside = f"bpy/{version.rpartition('.')[0]}/scripts/addons_core"
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            wanted = tuple(f"{inside}/{name}/" for name in ADD_ONS)
            wheel.extractall(scratch, [name for name in wheel.namelist() if name.startswith(wanted)])
        Path(scratch, inside).rename(folder)
    return folder


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from addon.fetching import cache_folder

    for each in WHEELS:
        print(fetch_exporters(each, cache_folder()))
