"""Opens a job's glTF input, which needs a Blender only for what `Job.needs_blender` lists."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..formats.gltf.reading import GltfLevel
from ..gltf_run import GltfRun, Host
from ..model.jobs import Job
from ..outputs import Outputs
from ..settings import read_settings
from .opened import Exporting, Opened


def open_gltf(job: Job) -> Opened:
    run = GltfRun(job.source, read_settings(*job.layers))
    if not job.needs_blender:
        return Opened(run.settings, run.files, partial(_export, job.source, run))
    import bpy

    return Opened(run.settings, run.files, partial(_export_in_blender, job.source, run), bpy.app.version_string)


def _export(source: Path, run: GltfRun, outputs: Outputs,
            host_for: Callable[[GltfLevel], Host] | None = None) -> Exporting:
    level = yield from run.exporting(outputs, host_for)
    if not run.settings.verify or level.report["problems"]:
        return level, []
    from ..verify.gltf import verify_gltf

    yield 1.0, "Verifying"
    return level, [verify_gltf(source, run.document, level, run.settings, outputs)]


def _export_in_blender(source: Path, run: GltfRun, outputs: Outputs) -> Exporting:
    from ..blender.gltf_host import GltfHost, open_result

    settings = run.settings
    level, parsed = yield from _export(source, run, outputs, lambda read: GltfHost(read, settings))
    if not parsed or parsed[0].faults:
        return level, parsed
    from ..verify.in_blender import verify_import

    return level, verify_import(source, parsed[0], level, lambda: open_result(level, run.document, settings, outputs),
                                settings, outputs)
