"""One scene, from its file to its outputs."""

import time
import traceback
from collections.abc import Callable
from functools import partial

from ..errors import DrawlessError
from ..model.jobs import Job, Result, Working
from ..model.progress import completed, unwatched
from ..model.report import Report
from ..outputs import Outputs
from .opened import Opened
from .planning.records import relative
from .planning.stamps import digests
from .reporting import stage_reports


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
        about: Report = {"blender": opened.blender, "source": relative(job.source, folder),
                         "seconds": round(time.perf_counter() - started, 3)}
        return stage_reports(about, level, settings, outputs, comparisons,
                             {"code": code, "scene_settings": opened.stored, "files": files} if code else None)


def _open(job: Job, is_open: bool) -> Opened:
    """Each reader is imported only for its own inputs: there may be no Blender, and a small run is mostly imports."""
    if job.is_gltf:
        from .gltf_job import open_gltf

        return open_gltf(job)
    from .blender_job import open_in_blender

    return open_in_blender(job, is_open)
