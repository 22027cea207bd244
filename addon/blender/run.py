"""Reads a Blender scene, and takes it through the pipeline or the export. Every interface calls this."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import bpy
from bpy.types import Scene

from .. import export, pipeline
from ..export.images import level_images
from ..formats.stream_losses import stream_losses
from ..model.images import LevelImages
from ..model.progress import Progress
from ..model.stages import Measured
from ..outputs import Outputs
from ..settings import Settings
from .colliding import with_colliders
from .export.fbx import metres_per_unit
from .importing.fbx import lost_fbx_features
from .kept.nodes import with_nodes
from .materials.library import Materials
from .membership import view_layer_of
from .reader import BlenderReader
from .result.subject import Subject
from .scene.classifying import Scope
from .scene.level import InBlender, SceneLevel, read_level
from .scene.limits import check_size
from .scene.losses import losses
from .temporary import Generated
from .walking import with_walk_inputs


def optimizing(scene: Scene, settings: Settings, scope: Scope | None = None,
               formats: Sequence[str] = (), recodes: bool = False) -> Generator[Progress, None, InBlender[Measured]]:
    """Runs the pipeline, and writes nothing. `formats` are those for which kept objects are read.

    Recoding images is slow and changes only the figures here. So unless it `recodes`, such images are not counted.
    """
    def work(read: SceneLevel) -> Generator[Progress, None, Measured]:
        reader = BlenderReader(read, settings)
        return pipeline.optimizing(reader.scene, reader.materials, reader.baker, settings, lambda level: (
            level_images(reader, level, None, settings) if recodes or not settings.recodes_images
            else LevelImages()))

    return _running(scene, settings, scope, formats, work)


def exporting(subject: Subject, outputs: Outputs,
              files: Iterable[Path] = ()) -> Generator[Progress, None, InBlender[Measured]]:
    """Runs the export. `files` are those that the scene was loaded from. The caller discards the level."""
    settings = subject.settings
    for extension in settings.formats:  # before the work, not after it
        outputs.check(outputs.path(f".{extension}"))

    def work(read: SceneLevel) -> Generator[Progress, None, Measured]:
        lost = [warning for extension in settings.formats for warning in stream_losses(read.level.sources, extension)]
        reader = BlenderReader(read.at_stage(read.level.warned(*subject.warnings, *lost)), settings, files)
        level = yield from export.exporting(reader, settings, outputs)
        yield 1.0, "Finishing"  # the last chance to stop: no file is in its place yet
        return level

    return subject.stepping(_running(subject.scene, settings, subject.scope, settings.formats, work), for_files=True)


def _running(scene: Scene, settings: Settings, scope: Scope | None, formats: Sequence[str],
             work: Callable[[SceneLevel], Generator[Progress, None, Measured]]
             ) -> Generator[Progress, None, InBlender[Measured]]:
    """Reads the scene and does the work on it. A failure, or closing it early, leaves the file as it was."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    with ExitStack() as on_failure:
        generated = Generated()
        on_failure.callback(generated.remove)
        yield 0.0, "Collecting"
        with bpy.context.temp_override(scene=scene, view_layer=view_layer_of(scene)):
            check_size(settings.max_realized_triangles)
        read = read_level(scene, settings, scope, Materials(scene, settings, generated))
        read = read.at_stage(read.level.warned(*lost_fbx_features(read.verdicts.kept, formats),
                                               *losses(read, formats, settings)))
        if "glb" in formats or "fbx" in formats:
            yield pipeline.READ / 2, "Reading kept objects"
            read = with_nodes(read, formats)
        read = with_colliders(read, settings, formats)
        if settings.walks:
            read = with_walk_inputs(read, settings, formats)
        read = read.at_stage(replace(read.level, metres_per_unit=metres_per_unit(scene)))
        level = yield from work(read)
        on_failure.pop_all()
    return read.at_stage(level)
