"""Writes the scripts that an engine needs beside the level. To add one, put it into the engine's folder here."""

import os
from pathlib import Path

from ..outputs import Outputs
from ..settings import Settings
from .bundling import MODULES, bundled
from .checksums import COMMENT_MARKS, is_edited, stated_checksum, with_checksum

TEMPLATES = Path(__file__).parent
GODOT_SETTINGS = '[remap]\n\nimporter="scene"\nimporter_version=1\n\n[params]\n\nimport_script/path="{script}"\n'
# Without these lines, Godot treats the import settings as those of an old project.
GODOT_CURRENT = {".glb": "gltf/naming_version=2\n", ".fbx": "fbx/importer=0\nfbx/naming_version=2\n"}


def write_companions(settings: Settings, outputs: Outputs) -> list[str]:
    """Writes the engine's scripts, and returns warnings.

    All the scenes of a run share them, since Unity compiles no project that holds a class twice.
    """
    templates = TEMPLATES / settings.engine
    warnings: list[str] = []
    for template in sorted(templates.rglob("*")):
        if template.suffix not in COMMENT_MARKS or template.parent.name == MODULES:
            continue
        path = outputs.root / template.relative_to(templates)
        if folders := settings.target.project_folders:
            path = _copy_in_project(path, *folders) or path
        _write_script(template, path, outputs, warnings)
    if script := settings.target.godot_import_script:
        for suffix in GODOT_CURRENT:
            if outputs.path(suffix) in outputs.paths:
                _name_import_script(script, suffix, outputs, warnings)
    return warnings


def _write_script(template: Path, path: Path, outputs: Outputs, warnings: list[str]) -> None:
    """Stages a script, unless the user edited it.

    An up-to-date script is not touched, whatever its line endings, or the engine would compile it again.
    """
    text = with_checksum(bundled(template) if path.suffix == ".js" else template.read_text("utf-8"), path.suffix)
    is_current = path.is_file() and stated_checksum(path.read_text("utf-8-sig", "replace")) == stated_checksum(text)
    if not path.is_file() or not is_edited(path):
        outputs.stage(path, unless_equal=True).write_bytes(path.read_bytes() if is_current else text.encode())
    elif not is_current:
        warnings.append(f"{path.name} was edited, so it is left as it is, but Drawless has another version of it. "
                        "Move it away to get that one.")


def _copy_in_project(path: Path, assets_name: str, beside: str) -> Path | None:
    """Returns the copy of this script that the engine's project already has, or None."""
    assets = (folder for folder in path.parents
              if folder.name == assets_name and folder.with_name(beside).is_dir())
    return next((copy for folder in assets for copy in sorted(folder.rglob(path.name))), None)


def _name_import_script(name: str, suffix: str, outputs: Outputs, warnings: list[str]) -> None:
    """Writes Godot's import settings, naming the import script. Existing settings are the user's, and stay."""
    path = outputs.path(f"{suffix}.import")
    script = Path(os.path.relpath(outputs.root / name, outputs.folder)).as_posix()
    if not path.exists():
        outputs.stage(path).write_bytes((GODOT_SETTINGS.format(script=script) + GODOT_CURRENT[suffix]).encode())
    elif 'import_script/path=""' in path.read_text("utf-8", "replace"):
        warnings.append(f"Godot imports {path.stem} without the script that keeps it optimized. "
                        f"In the Import dock, choose {name} as its Import Script.")
