"""The work of the export operators, once they know the subject and the files."""

import time
from dataclasses import replace
from pathlib import Path

import bpy
from bpy.types import Operator, Scene

from ..batch.planning.records import relative
from ..batch.reporting import stage_reports
from ..blender.dependencies import dependencies
from ..blender.result.subject import Subject
from ..blender.result_record import claimants, source_of
from ..blender.run import exporting
from ..errors import DrawlessError
from ..formats.leftovers import unchanged
from ..formats.report_file import read_report, report_path
from ..model.report import Report
from ..outputs import Outputs
from ..pages.summary import headline
from .findings import Run, remember
from .last_export import LastExport, remember_export
from .operators import warn
from .running import Work


def export_level(operator: Operator, scene: Scene, subject: Subject, stem: Path, formats: tuple[str, ...], *,
                 remembers: bool = True, is_unasked: bool = False) -> Work:
    """Writes the level and its reports. If the user `is_unasked`, it changes only this scene's last export."""
    started, opened, settings = time.perf_counter(), Path(bpy.data.filepath), replace(subject.settings, format=formats)
    source = relative(opened, stem.parent) if bpy.data.filepath else ""
    with Outputs(stem, (opened, *(needed := dependencies(opened)))) as outputs:
        if is_unasked:  # before the work too, for the models
            _check_own([outputs.path(f".{extension}") for extension in formats], outputs, source, scene)
        level = yield from exporting(replace(subject, settings=settings), outputs, (opened, *needed) if source else ())
        level.discard()
        if not level.report["before"]["triangles"]:
            raise DrawlessError("There are no faces that render, so there is nothing to export.")
        about: Report = {"blender": bpy.app.version_string, "source": source,
                         "seconds": round(time.perf_counter() - started, 3)}
        report = stage_reports(about, level.level, settings, outputs, [])
        if is_unasked:
            _check_own([*outputs.paths, *outputs.retired], outputs, source, scene)
    if remembers:
        remember_export(scene, LastExport(str(stem), list(formats), list(subject.settings.formats)))
    remember(scene, "Not written" if report["problems"] else "Exported", report, Run(level.level, subject.settings))
    if report["problems"]:
        raise DrawlessError(" ".join(report["problems"]))
    warn(operator, report["warnings"])
    files = ", ".join(f"{stem.name}.{extension}" for extension in formats)
    return f"Wrote {files} from {subject.scene.name}. {headline(report)}"


def _check_own(paths: list[Path], outputs: Outputs, source: str, scene: Scene) -> None:
    """Raises if one of the level's paths holds anything but what this scene's last export wrote there.

    The engine's scripts need no check: they are shared, and are never replaced once they have been edited.
    """
    last, stem, names = read_report(outputs.path("")), outputs.path(""), {source_of(scene).name}
    names.update(result.name for result in claimants(source_of(scene)))
    held = [path for path in paths if path.exists() and str(path).startswith(f"{stem}.")]
    is_own = last.get("source") == source and last.get("scene") in names
    own = {report_path(stem), *unchanged(outputs, held)} if is_own else ()
    if others := [path for path in held if path not in own]:
        raise DrawlessError(f"{others[0].name} is not as this scene's last export left it, so nothing was written. "
                            "Move it away, or replace it with Export As.")
