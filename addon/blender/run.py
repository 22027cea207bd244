"""A whole run on a scene: read it, take it through the pipeline, and write it. Every interface calls this."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import bpy
from bpy.types import Scene

from .. import pipeline
from ..model.progress import Progress, within
from ..outputs import Outputs
from ..settings import Settings
from ..steps.check_budgets import check_budgets
from .baking import CyclesBaker, with_kept_objects
from .export import writing
from .importing.fbx import beyond_formats
from .kept.nodes import with_nodes
from .materials.library import Materials
from .membership import view_layer_of
from .result.subject import Subject
from .scene.classifying import Scope
from .scene.level import SceneLevel, read_level
from .scene.limits import check_size
from .scene.losses import losses
from .temporary import Generated
from .walking import with_walk_inputs


def optimizing(scene: Scene, settings: Settings, scope: Scope | None = None,
               formats: Sequence[str] = ()) -> Generator[Progress, None, SceneLevel]:
    """Closing it early, or a failure, leaves the file as it was. `formats` are those that will be written."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    with ExitStack() as on_failure:
        generated = Generated()
        on_failure.callback(generated.remove)
        yield 0.0, "Collecting"
        with bpy.context.temp_override(scene=scene, view_layer=view_layer_of(scene)):
            check_size(settings.max_realized_triangles)
        read = read_level(scene, settings, scope, Materials(scene, settings, generated))
        read = read.warned(*beyond_formats(read.verdicts.kept, formats), *losses(read, formats))
        if "glb" in formats or "fbx" in formats:
            yield pipeline.READ / 2, "Reading kept objects"
            read = with_nodes(read, formats)
        if settings.walks:
            read = with_walk_inputs(read, settings, formats)
        baker = CyclesBaker(read.materials, partial(with_kept_objects, read))
        level = yield from pipeline.optimizing(read.level, read.materials, baker, settings)
        on_failure.pop_all()
    return replace(read, level=level)


def exporting(subject: Subject, outputs: Outputs) -> Generator[Progress, None, SceneLevel]:
    """Optimizes, and stages the files unless the report has `problems`. The caller discards the level."""
    def steps() -> Generator[Progress, None, SceneLevel]:
        settings = subject.settings
        for extension in settings.formats:  # before the work, not after it
            outputs.check(outputs.path(f".{extension}"))
        read = yield from within(0, pipeline.OPTIMIZED,
                                 optimizing(subject.scene, settings, subject.scope, settings.formats))
        with ExitStack() as on_failure:
            on_failure.callback(read.discard)
            read = replace(read, level=check_budgets(read.level.warned(*subject.warnings), settings))
            if not read.report["problems"]:
                read = yield from within(pipeline.OPTIMIZED, 1, writing(read, settings, outputs))
                yield 1.0, "Finishing"  # the last chance to stop: no file is in its place yet
            on_failure.pop_all()
        return read

    return subject.stepping(steps(), for_files=True)
