"""Builds the extension into dist/, one zip for each platform with its libraries, and has Blender validate it."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Collection, Mapping
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = ROOT / "blender_manifest.toml"
IN_EXTENSION = ("arguments", "blender_job", "cli", "display", "interrupts", "job", "meter", "opened",
                "reporting", "terminal", "viewing")  # of addon/batch: what `blender -c drawless` needs
PYTHONS = ("3.11", "3.13", "3.14")  # of Blender 4.2 to 5.x, as blender.org and Debian build them


def extension_command(blender: list[str], *arguments: str) -> None:
    """Through a script, since the bpy wheel has no `--command`."""
    script = f"import sys; from bl_pkg.cli import blender_ext; sys.exit(blender_ext.main({list(arguments)!r}))"
    answer = subprocess.run([*blender, "-b", "--factory-startup", "--python-exit-code", "1", "--python-expr", script],
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if answer.returncode:
        sys.exit(f"Blender could not {arguments[0]} the extension:\n{answer.stdout}")


def build(blender: list[str], folder: Path, system: str, wheels: Collection[Path], npm: Mapping[str, Path]) -> Path:
    """Returns the zip, named as by Blender's `--split-platforms`. One with no wheels suits every platform.

    `npm` has the folder of each npm package to bundle.
    """
    manifest = tomllib.loads(MANIFEST.read_text("utf-8"))
    suffix = f"-{system.replace('-', '_')}" if wheels else ""
    name = f"{manifest['id']}-{manifest['version']}{suffix}.zip"
    with tempfile.TemporaryDirectory() as scratch:
        staged, built = Path(scratch, "source"), Path(scratch, name)
        shutil.copytree(ROOT / "addon", staged, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        # The batch runner works outside Blender, and downloads programs, which an extension may not.
        for path in (staged / "batch").glob("*.py"):
            if path.stem not in IN_EXTENSION:
                path.unlink()
        (staged / "batch" / "__init__.py").touch()
        for module in ("library_fetching", "npm_fetching", "fetching"):
            (staged / f"{module}.py").unlink()
        for package, files in npm.items():
            shutil.copytree(files, staged / "npm" / package)
        shutil.copy(ROOT / "LICENSE", staged)
        (staged / "wheels").mkdir()
        listed = sorted({f"./wheels/{Path(shutil.copy(wheel, staged / 'wheels')).name}" for wheel in wheels})
        bundled = f"platforms = {json.dumps([system])}\nwheels = {json.dumps(listed)}\n" if wheels else ""
        (staged / MANIFEST.name).write_text(bundled + MANIFEST.read_text("utf-8"), "utf-8")
        extension_command(blender, "build", "--source-dir", str(staged), "--output-filepath", str(built))
        extension_command(blender, "validate", str(built))
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(built, folder / name))


def main() -> None:
    sys.path.insert(0, str(ROOT))
    from any_blender import any_blender

    from addon.errors import DrawlessError
    from addon.library_fetching import PLATFORM, PLATFORMS, wheel
    from addon.library_table import LIBRARIES, NPM_PACKAGES
    from addon.npm_fetching import fetch_package

    parser = argparse.ArgumentParser(description=__doc__, epilog="BLENDER names the Blender to use.")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", metavar="DIR")
    parser.add_argument("--platform", nargs="+", choices=[*PLATFORMS, "all"], default=[PLATFORM],
                        help="build a zip for each of these (default: this machine's)")
    parser.add_argument("--python", nargs="+", default=PYTHONS, metavar="3.N", help="bundle wheels only for these")
    options = parser.parse_args()

    def wheels_for(system: str) -> list[Path]:
        try:
            return [wheel(row.module, python, system) for row, python in product(LIBRARIES.values(), options.python)
                    if row.has_wheel(python, system)]
        except DrawlessError as error:
            print(f"Warning: {error} The extension is built without its libraries.", file=sys.stderr)
            return []

    try:
        blender = any_blender()
        for system in PLATFORMS if "all" in options.platform else options.platform:
            wheels = wheels_for(system)
            npm = {name: fetch_package(row) for name, row in NPM_PACKAGES.items() if wheels}
            print(build(blender, options.output, system, wheels, npm))
    except (DrawlessError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
