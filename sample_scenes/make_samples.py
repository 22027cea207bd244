"""Writes the sample scenes into this folder. Run it in Blender 4.2 or 4.3, so that every supported version opens them.

    blender -b --factory-startup -P sample_scenes/make_samples.py -- [SCENE...]
"""

import sys
from pathlib import Path

import bpy

FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(FOLDER))

from samples import castle, crypt, gallery, island, street  # noqa: E402

SCENES = {"street": street.build, "crypt": crypt.build, "island": island.build, "castle": castle.build}
ON_DEMAND = {"gallery": gallery.build}  # written only when it is named, and not committed


def main(names: list[str]) -> None:
    for name in names or SCENES:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        bpy.context.preferences.filepaths.save_version = 0
        bpy.context.scene.name = name.title()
        bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / f"{name}.blend"))  # gives // its meaning
        (SCENES | ON_DEMAND)[name]()
        bpy.ops.wm.save_mainfile(compress=True)


if __name__ == "__main__":
    main(sys.argv[sys.argv.index("--") + 1:] if "--" in sys.argv else [])
