"""Opens a job's input as a Blender scene."""

from functools import partial

import bpy

from ..blender.dependencies import dependencies
from ..blender.loading import check_version, load
from ..blender.materials.lightmap_images import lightmap_files
from ..blender.result.subject import Subject, subject_of
from ..blender.run import exporting
from ..blender.scene.level import SceneResult
from ..blender.stored_settings import scene_settings, stored_values
from ..blender.temporary import Changes
from ..model.comparison import Comparison
from ..model.jobs import Job
from ..outputs import Outputs
from .opened import Exporting, Opened


def open_in_blender(job: Job, is_open: bool) -> Opened:
    warnings = [] if is_open else load(job.source)
    check_version()
    settings = scene_settings(bpy.context.scene, *job.layers)
    subject = subject_of(bpy.context.scene, settings)
    subject.warnings.extend(warnings)
    files = {job.source} | dependencies(job.source) | lightmap_files(settings.lightmaps)

    def export(outputs: Outputs) -> Exporting:
        read = yield from exporting(subject, outputs, files)
        return read.level, partial(_verify, subject, read, outputs)

    return Opened(settings, files, export, bpy.app.version_string, stored_values(bpy.context.scene))


def _verify(subject: Subject, read: SceneResult, outputs: Outputs) -> list[Comparison]:
    from ..verify.in_blender import verify

    subject.name_stand_ins(Changes())  # it needs the files' names, and replaces the open file
    return verify(read, subject.settings, outputs)
