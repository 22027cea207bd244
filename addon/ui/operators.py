"""The steps as buttons."""

import json
from dataclasses import replace

from bpy.types import Context, Object, Operator, Scene

from ..blender.editing.reordering import order_vertices
from ..blender.editing.sorting import reorderable, sorting
from ..blender.result.building import build_scene
from ..blender.result.edits import not_an_edit
from ..blender.result.subject import Subject, merging_only
from ..blender.result_record import BATCHES, RECORD, REPORT, listed, result_of, source_of
from ..blender.run import optimizing
from ..blender.scene.viewpoint import find_viewpoint
from ..blender.stored_settings import stored
from ..errors import DrawlessError
from ..pages.summary import headline
from .baked_light import switch_baked_light
from .choices import chosen_settings, chosen_subject, viewpoint_problem
from .findings import Run, remember
from .running import Stepped, Work


def warn(operator: Operator, warnings: list[str]) -> None:
    if warnings:
        operator.report({"WARNING"}, warnings[0] + (f" ({len(warnings) - 1:,} more)" if len(warnings) > 1 else ""))


class DRAWLESS_OT_analyze(Stepped, Operator):
    """Work out the figures, the advice and the previews, without baking. It changes and writes nothing"""

    bl_idname = "drawless.analyze"
    bl_label = "Analyze"
    bl_options = {"REGISTER"}

    def steps(self, context: Context) -> Work:
        subject = chosen_subject(context)
        settings = replace(subject.settings, bake_lightmaps=False)
        level = yield from subject.stepping(optimizing(subject.scene, settings, subject.scope, recodes=True))
        level.discard()
        remember(subject.scene, "Planned", level.report, Run(level.level, settings))
        return f"Planned. {headline(level.report)}"


def _building(operator: Operator, context: Context, subject: Subject) -> Work:
    level = yield from subject.stepping(optimizing(subject.scene, subject.settings, subject.scope))
    try:
        if not level.report["before"]["triangles"]:
            raise DrawlessError(f"{subject.scene.name} has no faces that render, so there is nothing to optimize.")
        yield 1.0, "Building the result"
        cursor = context.scene.cursor.location.copy()
        result = build_scene(level)
    finally:
        level.discard()
    result.cursor.location = cursor
    if subject.settings.bake_lightmaps:
        switch_baked_light(result, True)
    show(context, result)
    report = json.loads(result[RECORD][REPORT])
    remember(result, "Result", report, Run(level.level, subject.settings))
    warn(operator, report["warnings"])
    return headline(report)


def show(context: Context, scene: Scene) -> None:
    (context.window or context.window_manager.windows[0]).scene = scene


class DRAWLESS_OT_optimize(Stepped, Operator):
    """Run every step into a new scene, which replaces the earlier result. The source stays as it is"""

    bl_idname = "drawless.optimize"
    bl_label = "Optimize"
    bl_options = {"REGISTER", "UNDO"}

    def steps(self, context: Context) -> Work:
        return _building(self, context, chosen_subject(context))


class DRAWLESS_OT_merge(Stepped, Operator):
    """Only merge, into a new scene: no walk, culling, baking or sorting. Use it to see each step on its own"""

    bl_idname = "drawless.merge"
    bl_label = "Merge"
    bl_options = {"REGISTER", "UNDO"}

    def steps(self, context: Context) -> Work:
        subject = chosen_subject(context)
        settings = replace(merging_only(subject.settings), sort="none", walk_from=(), walk_start=None, lods=False)
        return _building(self, context, replace(subject, settings=settings))


def _targets(operator: Operator, context: Context) -> list[Object]:
    """The selected meshes, else the batches of the result."""
    selected = [item for item in context.view_layer.objects.selected if item.type == "MESH"]
    objects, refusals = reorderable(selected or listed(result_of(source_of(context.scene)), BATCHES))
    if not objects:
        raise DrawlessError(refusals[0] if refusals else "Select meshes that have faces, or merge first.")
    warn(operator, refusals)
    return objects


def _meshes(objects: list[Object]) -> str:
    count = len({item.data for item in objects})
    return "1 mesh" if count == 1 else f"{count:,} meshes"


class DRAWLESS_OT_sort_triangles(Stepped, Operator):
    """Order the faces of the selected meshes near to far, or of the batches if nothing is selected"""

    bl_idname = "drawless.sort_triangles"
    bl_label = "Sort Triangles"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def problem(cls, context: Context) -> str:
        is_off = stored(context.scene, "sort") == "none"
        return "Sort is set to None in the settings" if is_off else viewpoint_problem(context.scene)

    def steps(self, context: Context) -> Work:
        source, settings = source_of(context.scene), chosen_settings(context)
        objects = _targets(self, context)
        eye = find_viewpoint(source, settings)
        result = result_of(source)
        for scene in filter(None, (context.scene, result)):
            scene.view_layers[0].update()
        with not_an_edit(result):
            yield from sorting(objects, eye, settings)
        return f"Sorted {_meshes(objects)}"


class DRAWLESS_OT_reorder_vertices(Stepped, Operator):
    """Put vertices in the order in which the faces use them, in the selected meshes or else the batches. \
Use it after sorting"""

    bl_idname = "drawless.reorder_vertices"
    bl_label = "Reorder Vertices"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def problem(cls, context: Context) -> str:
        return ""

    def steps(self, context: Context) -> Work:
        objects = _targets(self, context)
        yield 0.1, "Reordering vertices"
        with not_an_edit(result_of(source_of(context.scene))):
            for mesh in {item.data for item in objects}:
                order_vertices(mesh)
        return f"Reordered {_meshes(objects)}"


class DRAWLESS_OT_flip(Operator):
    """Switch between the source and the result, to compare them from the same place"""

    bl_idname = "drawless.flip"
    bl_label = "Flip Source and Result"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("There is no result yet. Optimize first")
        return result_of(source_of(context.scene)) is not None

    def execute(self, context: Context) -> set[str]:
        source = source_of(context.scene)
        show(context, result_of(source) if context.scene == source else source)
        return {"FINISHED"}


CLASSES = (DRAWLESS_OT_analyze, DRAWLESS_OT_optimize, DRAWLESS_OT_merge, DRAWLESS_OT_sort_triangles,
           DRAWLESS_OT_reorder_vertices, DRAWLESS_OT_flip)
