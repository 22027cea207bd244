"""Colours drawn over the viewport. They change no data, so they cannot reach a file."""

import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
import gpu
import numpy as np
from bpy.props import EnumProperty
from bpy.types import Context, Depsgraph, Operator, Scene, SpaceView3D, UILayout, WindowManager
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ..blender.result_record import source_of
from .findings import add_handler, findings_for
from .layouts import paragraph
from .running import redraw
from .tints import Tint, batch_tints, kept_tints, order_tints

SHADER = "FLAT_COLOR"
SETTLING_SECONDS = 0.3  # after a change, so that dragging an object stays smooth
# A tint must win against the surface under it: by a share of its distance, and by some steps of the depth buffer.
DEPTH_SHARE, DEPTH_STEPS = 1e-3, 1e-6

PREVIEWS = {"batches": batch_tints, "kept": kept_tints, "order": order_tints}
ITEMS = [
    ("none", "Off", "Show the scene as it is"),
    ("batches", "Batches", "A colour for each batch. Use it to judge the vertex cap and the cell size"),
    ("kept", "Kept Objects", "Highlight what is not merged. Use it to find draw calls that remain"),
    ("order", "Draw Order", "From bright (first) to dark (last) within each draw call. Use it to check the viewpoint")]


@dataclass
class _Shown:
    key: object = None  # what `batches` were made for
    batches: tuple[Any, ...] = ()
    changed_at: float = 0.0
    label: str = ""  # of tints that an operator handed over
    tints: tuple[Tint, ...] = ()
    source: int = 0  # the session_uid of the scene that they belong to


_shown = _Shown()


def show_tints(context: Context, label: str, tints: Iterable[Tint]) -> None:
    """Shows these in place of a preview, until the user hides them or the scene changes."""
    context.window_manager.drawless_preview = "none"
    context.view_layer.update()  # the changes of the run itself must not count as the user's
    _shown.label, _shown.tints, _shown.source = label, tuple(tints), source_of(context.scene).session_uid
    redraw("WINDOW", "UI")


def _clear(*_: object) -> None:
    _shown.key, _shown.batches, _shown.label, _shown.tints = None, (), "", ()


def _chosen(*_: object) -> None:
    _clear()
    redraw("WINDOW", "UI")


def _on_update(scene: Scene, depsgraph: Depsgraph) -> None:
    if (_shown.key or _shown.tints or _is_settling()) and any(
            update.is_updated_geometry or update.is_updated_transform for update in depsgraph.updates):
        _clear()
        _shown.changed_at = time.monotonic()
        if not bpy.app.timers.is_registered(_redraw_when_settled):
            bpy.app.timers.register(_redraw_when_settled)


def _is_settling() -> bool:
    return time.monotonic() - _shown.changed_at < SETTLING_SECONDS


def _redraw_when_settled() -> float | None:
    if _is_settling():
        return SETTLING_SECONDS / 3
    redraw("WINDOW", "UI")
    return None


def _draw() -> None:
    context = bpy.context
    preview = context.window_manager.drawless_preview
    has_tints = _shown.tints and _shown.source == source_of(context.scene).session_uid
    if not (has_tints or preview in PREVIEWS) or not context.space_data.overlay.show_overlays:
        return
    findings = findings_for(context.scene)
    key = (preview, context.scene.session_uid, context.view_layer.name, id(findings))
    if key != _shown.key:
        if _is_settling() and not has_tints:
            return
        tints = _shown.tints if has_tints else PREVIEWS[preview](context)
        _shown.key, _shown.batches = key, tuple(_upload(tint) for tint in tints if len(tint.triangles))
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    with gpu.matrix.push_pop_projection():
        gpu.matrix.load_projection_matrix(_nearer(context.region_data))
        for batch in _shown.batches:
            batch.draw(gpu.shader.from_builtin(SHADER))
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def _nearer(view: Any) -> Matrix:
    """The projection, with every point moved towards the eye, which leaves it on its pixel."""
    projection = view.window_matrix.copy()
    projection[2] -= projection[3] * DEPTH_STEPS
    return projection @ Matrix.Scale(1 - DEPTH_SHARE, 4) if view.is_perspective else projection


def _upload(tint: Tint) -> Any:
    return batch_for_shader(gpu.shader.from_builtin(SHADER), "TRIS", {
        "pos": np.ascontiguousarray(tint.triangles, np.float32).reshape(-1, 3),
        "color": tint.triangle_colours.repeat(3, axis=0)})


def draw_previews(layout: UILayout, context: Context) -> None:
    manager = context.window_manager
    layout.column(align=True).prop(manager, "drawless_preview", expand=True)
    if manager.drawless_preview in ("batches", "kept") and not findings_for(context.scene):
        paragraph(layout, "Analyze or optimize first", "INFO")
    elif manager.drawless_preview != "none" and not context.space_data.overlay.show_overlays:
        paragraph(layout, "Turn on the viewport's overlays", "INFO")


def draw_tints_label(layout: UILayout) -> None:
    if _shown.label:
        row = layout.box().row()
        paragraph(row, _shown.label)
        row.operator(DRAWLESS_OT_hide_tints.bl_idname, text="", icon="X", emboss=False)


class DRAWLESS_OT_hide_tints(Operator):
    """Take these colours off the viewport"""

    bl_idname = "drawless.hide_tints"
    bl_label = "Hide Preview"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> set[str]:
        _chosen()
        return {"FINISHED"}


CLASSES = (DRAWLESS_OT_hide_tints,)


def _stop_timer() -> None:
    if bpy.app.timers.is_registered(_redraw_when_settled):
        bpy.app.timers.unregister(_redraw_when_settled)


def attach(undo: ExitStack) -> None:
    WindowManager.drawless_preview = EnumProperty(name="Preview", items=ITEMS, update=lambda self, context: _chosen())
    undo.callback(delattr, WindowManager, "drawless_preview")
    undo.callback(SpaceView3D.draw_handler_remove, SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"),
                  "WINDOW")
    handlers = bpy.app.handlers
    add_handler(undo, handlers.depsgraph_update_post, _on_update)
    for event in (handlers.load_pre, handlers.undo_post, handlers.redo_post):
        add_handler(undo, event, _clear)
    undo.callback(_stop_timer)
    undo.callback(_chosen)
