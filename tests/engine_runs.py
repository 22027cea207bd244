"""What the tests in real engines share: the level of external/engine_level.py, and how it should look from above."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

from drawless.batch.blender import find_blender

EXTERNAL = Path(__file__).parent / "external"

# By the X of a floor's middle, which lies at Y = 0.5: its sRGB colour, lit by its lightmap alone.
RED, GREEN, BLUE, YELLOW = (204, 51, 51), (51, 204, 51), (51, 51, 204), (204, 204, 51)
FLOORS = {-3.5: BLUE, -2.5: RED, -1.5: GREEN, -0.5: BLUE, 0.5: YELLOW, 1.5: (188, 137, 99), 2.5: GREEN}
EYE_HEIGHT = 7
FIELD_OF_VIEW = 60


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def blender(script, *arguments):
    return run(*find_blender(), "-b", "--factory-startup", "--python-exit-code", "1", "-P", script, "--", *arguments)


def optimize(*arguments):
    return blender(EXTERNAL.parents[1] / "scripts" / "optimize.py", *arguments)


def sources(temporary):
    """The folder with level.blend, roofed.blend, which adds a shadows-only roof, glass.blend and Blender's GLB."""
    folder = temporary.getbasetemp() / "engine level"
    if not (folder / "glass.blend").exists():
        folder.mkdir(exist_ok=True)
        blender(EXTERNAL / "engine_level.py", folder)
    return folder


def report(path):
    return json.loads(path.with_suffix(".report.json").read_text())


def floor_colours(picture):
    """From a square picture taken straight down onto the origin, with Y up."""
    pixels = np.asarray(picture.convert("RGB"), int)
    half = len(pixels) / 2
    per_metre = half / (EYE_HEIGHT * np.tan(np.radians(FIELD_OF_VIEW / 2)))
    return np.array([pixels[round(half - 0.5 * per_metre), round(half + x * per_metre)] for x in FLOORS])


def imported_by_godot(program, project, home):
    """Imports the project. Returns a function that starts Godot on it, and gives what that printed."""
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"], str(home))

    def start(*arguments, within=()):
        done = run(*within, program, "--path", project, *arguments, env=environment)
        assert "SCRIPT ERROR" not in done.stderr, done.stderr
        return done.stdout

    start("--headless", "--import")
    return start
