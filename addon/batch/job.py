"""One scene, from its file to its outputs, inside Blender."""

import json
import os
import time
import traceback
from pathlib import Path

import bpy

from ..blender.dependencies import dependencies
from ..blender.loading import check_version, load
from ..blender.materials.lightmap_images import lightmap_files
from ..blender.result.subject import Subject, subject_of
from ..blender.run import exporting
from ..blender.stored_settings import stored_values
from ..blender.temporary import Changes
from ..errors import DrawlessError
from ..model.jobs import Job, Result
from ..model.report import Report
from ..model.services import completed
from ..outputs import Outputs
from ..pages.heat import heat_map
from ..pages.markup import Markup
from ..pages.scene import PAGE_SUFFIX, scene_page
from ..pages.verification import verification_section
from ..settings import read_settings
from ..version import VERSION
from .planning.records import REPORT_SUFFIX, relative, written_before
from .planning.stamps import digest, digests, reported


def run_job(job: Job, *, is_open: bool = False, code: str = "") -> Result:
    """Whatever goes wrong fails this job alone.

    `is_open` says that Blender has the source open already. With `code`, the digest of the running Drawless, the
    report gets the stamp by which a later run can skip the scene.
    """
    try:
        report = _process(job, is_open, code)
    except DrawlessError as error:
        return Result(job, "failed", str(error))
    except MemoryError:
        return Result(job, "failed", "Blender ran out of memory.")
    except Exception:
        return Result(job, "failed", f"A fault in Drawless; please report it.\n{traceback.format_exc().rstrip()}")
    return Result(job, "failed" if report["problems"] else "done", " ".join(report["problems"]), report)


def _process(job: Job, is_open: bool, code: str) -> Report:
    started = time.perf_counter()
    folder = job.stem.parent
    # Digests are taken early: a file that is saved during the job must count as changed.
    files = digests([job.source], folder) if code else {}
    if not is_open:
        load(job.source)
    check_version()
    scene_settings = stored_values(bpy.context.scene)
    settings = read_settings(scene_settings, *job.layers)
    needed = dependencies(job.source) | lightmap_files(settings.lightmaps)
    files |= digests(needed, folder) if code else {}

    with Outputs(job.stem, (job.source, *needed, *job.protected), job.root) as outputs:
        findings, illustrations = _export(subject_of(bpy.context.scene, settings), outputs)
        report: Report = {
            "version": VERSION,
            "blender": bpy.app.version_string,
            "source": relative(job.source, folder),
            "settings": reported(settings),
            "seconds": round(time.perf_counter() - started, 3),
            **_file_lists(job, outputs),
            **findings,
        }
        _stage_text(outputs, PAGE_SUFFIX, scene_page(job.stem.name, report, illustrations))
        if code:
            files |= {_name(path, outputs): digest(outputs.staged(path)) for path in outputs.paths}
            report["stamp"] = {"code": code, "scene_settings": scene_settings, "files": dict(sorted(files.items()))}
        _stage_text(outputs, REPORT_SUFFIX, json.dumps(report, indent=1, ensure_ascii=False) + "\n")
    return report


def _export(subject: Subject, outputs: Outputs) -> tuple[Report, list[Markup]]:
    """The level's report, and pictures for its page. With `problems`, no model stays staged."""
    read = completed(exporting(subject, outputs))
    report, illustrations = read.report, [heat_map(read.level.heat)]
    if subject.settings.verify and not report["problems"]:
        from ..verify import findings_of, verify

        subject.name_stand_ins(Changes())  # it needs the files' names, and replaces the open file
        comparisons = verify(read, subject.settings, outputs)
        report, illustrations = report | findings_of(comparisons), [verification_section(comparisons), *illustrations]
    if report["problems"]:
        outputs.discard()
    return report, illustrations


def _file_lists(job: Job, outputs: Outputs) -> Report:
    """Files of earlier runs stay listed, so that they are never taken for inputs."""
    names = [_name(path, outputs) for path in outputs.paths]
    older = [name for name in written_before(job.stem) if name not in names and (outputs.folder / name).exists()]
    return {"outputs": names, "older_outputs": older}


def _name(path: Path, outputs: Outputs) -> str:
    return Path(os.path.relpath(path, outputs.folder)).as_posix()


def _stage_text(outputs: Outputs, suffix: str, text: str) -> None:
    outputs.stage(outputs.path(suffix)).write_text(text, "utf-8", "backslashreplace")
