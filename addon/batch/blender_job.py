"""Opens a job's input inside Blender."""

from functools import partial
from pathlib import Path

import bpy

from ..blender.dependencies import dependencies
from ..blender.gltf_host import GltfHost, open_result
from ..blender.loading import check_version, load
from ..blender.materials.lightmap_images import lightmap_files
from ..blender.result.subject import Subject, subject_of
from ..blender.run import exporting
from ..blender.stored_settings import stored_values
from ..blender.temporary import Changes
from ..gltf_run import GltfRun
from ..model.jobs import Job
from ..outputs import Outputs
from ..settings import read_settings
from ..verify.gltf import verify_gltf
from .opened import Exporting, Opened


def open_in_blender(job: Job, is_open: bool) -> Opened:
    if job.is_gltf:
        run = GltfRun(job.source, read_settings(*job.layers))
        return Opened(run.settings, run.files, partial(_export_gltf, job.source, run), bpy.app.version_string)
    warnings = [] if is_open else load(job.source)
    check_version()
    stored = stored_values(bpy.context.scene)
    settings = read_settings(stored, *job.layers)
    subject = subject_of(bpy.context.scene, settings)
    subject.warnings.extend(warnings)
    return Opened(settings, dependencies(job.source) | lightmap_files(settings.lightmaps),
                  partial(_export_scene, subject), bpy.app.version_string, stored)


def _export_scene(subject: Subject, outputs: Outputs) -> Exporting:
    read = yield from exporting(subject, outputs)
    if not subject.settings.verify or read.report["problems"]:
        return read.level, []
    from ..verify.in_blender import verify

    yield 1.0, "Verifying"
    subject.name_stand_ins(Changes())  # it needs the files' names, and replaces the open file
    return read.level, verify(read, subject.settings, outputs)


def _export_gltf(source: Path, run: GltfRun, outputs: Outputs) -> Exporting:
    settings = run.settings
    level = yield from run.exporting(outputs, lambda read: GltfHost(read, settings))
    if not settings.verify or level.report["problems"]:
        return level, []
    from ..verify.in_blender import verify_import

    yield 1.0, "Verifying"
    if (parsed := verify_gltf(source, run.document, level, settings, outputs)).faults:
        return level, [parsed]
    return level, verify_import(source, parsed, level, lambda: open_result(level, run.document, settings, outputs),
                                settings, outputs)
