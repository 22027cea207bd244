"""One scene, from its file to its outputs."""

import json
import os
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..errors import DrawlessError
from ..model.comparison import Comparison, findings_of
from ..model.jobs import Job, Result, Working
from ..model.progress import completed, unwatched
from ..model.report import Report
from ..model.stages import Measured
from ..outputs import Outputs
from ..pages.cost_map import cost_map
from ..pages.heat import heat_map
from ..pages.markup import Markup
from ..pages.scene import PAGE_SUFFIX, scene_page
from ..pages.verification import verification_section
from ..settings import Settings
from ..version import VERSION
from .leftovers import retire_leftovers
from .opened import Opened
from .planning.records import REPORT_SUFFIX, relative, written_before
from .planning.stamps import digest, digests, reported


def run_job(job: Job, *, is_open: bool = False, code: str = "", working: Working = unwatched) -> Result:
    """Whatever goes wrong fails this job alone.

    `is_open` says that Blender has the source open already. With `code`, the digest of the running Drawless, the
    report gets the stamp by which a later run can skip the scene.
    """
    try:
        report = _process(job, is_open, code, partial(working, job))
    except DrawlessError as error:
        return Result(job, "failed", str(error))
    except MemoryError:
        return Result(job, "failed", "The scene needs more memory than there is.")
    except Exception:
        return Result(job, "failed", f"A fault in Drawless; please report it.\n{traceback.format_exc().rstrip()}")
    return Result(job, "failed" if report["problems"] else "done", " ".join(report["problems"]), report)


def _process(job: Job, is_open: bool, code: str, show: Callable[[float, str], object]) -> Report:
    show(0.0, "Opening")
    started = time.perf_counter()
    folder = job.stem.parent
    # Digests are taken early: a file that is saved during the job must count as changed.
    files = digests([job.source], folder) if code else {}
    opened = _open(job, is_open)
    settings, needed = opened.settings, opened.files - {job.source}
    files |= digests(needed, folder) if code else {}

    with Outputs(job.stem, (job.source, *needed, *job.protected), job.root) as outputs:
        level, verify = completed(opened.exporting(outputs), show)
        comparisons = []
        if settings.verify and not level.report["problems"]:
            from ..verify.shipped import verify_shipped

            show(1.0, "Verifying")
            comparisons = completed(verify_shipped(verify(), level, settings, outputs), show)
        show(1.0, "Reporting")
        findings, illustrations = _findings(settings, level, comparisons, outputs)
        if not findings["problems"]:
            findings["warnings"] = [*findings["warnings"], *retire_leftovers(outputs)]
        report: Report = {
            "version": VERSION,
            "blender": opened.blender,
            "source": relative(job.source, folder),
            "settings": reported(settings),
            "seconds": round(time.perf_counter() - started, 3),
            **_file_lists(job, outputs),
            **findings,
        }
        _stage_text(outputs, PAGE_SUFFIX, scene_page(job.stem.name, report, illustrations))
        if code:
            files |= {_name(path, outputs): digest(outputs.staged(path)) for path in outputs.paths}
            report["stamp"] = {"code": code, "scene_settings": opened.stored, "files": dict(sorted(files.items()))}
        _stage_text(outputs, REPORT_SUFFIX, json.dumps(report, indent=1, ensure_ascii=False) + "\n")
    return report


def _open(job: Job, is_open: bool) -> Opened:
    """Each reader is imported only for its own inputs: there may be no Blender, and a small run is mostly imports."""
    if job.is_gltf:
        from .gltf_job import open_gltf

        return open_gltf(job)
    from .blender_job import open_in_blender

    return open_in_blender(job, is_open)


def _findings(settings: Settings, level: Measured, comparisons: list[Comparison],
              outputs: Outputs) -> tuple[Report, list[Markup]]:
    """The level's report, and pictures for its page. With `problems`, no model stays staged."""
    report, illustrations = level.report, [cost_map(level, settings), heat_map(level.heat)]
    if comparisons:
        report, illustrations = report | findings_of(comparisons), [verification_section(comparisons), *illustrations]
    if report["problems"]:
        outputs.discard()
    return report, illustrations


def _file_lists(job: Job, outputs: Outputs) -> Report:
    """Files of earlier runs stay listed, so that they are never taken for inputs."""
    names = [_name(path, outputs) for path in outputs.paths]
    older = [name for name in written_before(job.stem) if name not in names
             and (path := outputs.folder / name).exists() and path not in outputs.retired]
    return {"outputs": names, "older_outputs": older}


def _name(path: Path, outputs: Outputs) -> str:
    return Path(os.path.relpath(path, outputs.folder)).as_posix()


def _stage_text(outputs: Outputs, suffix: str, text: str) -> None:
    outputs.stage(outputs.path(suffix)).write_text(text, "utf-8", "backslashreplace")
