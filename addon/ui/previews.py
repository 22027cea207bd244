"""Colours drawn over the viewport. They change no data, so they cannot reach a file."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy
import gpu
import numpy as np
from bpy.props import EnumProperty, IntProperty
from bpy.types import Context, Depsgraph, Operator, Scene, SpaceView3D, UILayout, WindowManager
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ..blender.result_record import source_of
from ..core.visibility.visible_sets import OUTSIDE
from .choices import has_start
from .findings import PREVIEWED, Findings, add_handler, findings_for
from .layouts import paragraph
from .lod_tints import chosen_lod, lod_tints
from .running import redraw
from .tints import Tint, batch_tints, kept_tints, order_tints
from .walk_tints import cell_at_cursor, drawn_tints, region_tints

SHADER = "FLAT_COLOR"
SETTLING_SECONDS = 0.3  # after a change, so that dragging an object stays smooth
# A tint must win against the surface under it: by a share of its distance, and by some steps of the depth buffer.
DEPTH_SHARE, DEPTH_STEPS = 1e-3, 1e-6
X_RAY = 0.12  # a tint's opacity in a viewport with X-ray on
PIN = np.array([[(0, 0, 0), (-0.3, 0, 1.2), (0.3, 0, 1.2)], [(0, 0, 0), (0, -0.3, 1.2), (0, 0.3, 1.2)]])
PIN_COLOUR = (1.0, 0.1, 0.1, 1.0)
SCREEN = np.array([[(-1, -1, 0), (3, -1, 0), (-1, 3, 0)]])


class Preview(NamedTuple):
    label: str
    help: str
    tints: Callable[[Context], list[Tint]]
    needs: str = ""  # the key of the report that the last run must have had
    follows: Callable[[Context], object] = lambda _: None  # the tints are made anew when this changes
    veil: float = 0.0  # how much it darkens the scene. The scene then hides none of it


PREVIEWS = {
    "batches": Preview("Batches", "A colour for each batch. Use it to judge the vertex cap and the cell size",
                       batch_tints, "batches"),
    "kept": Preview("Kept Objects", "Highlight what is not merged. Use it to find draw calls that remain",
                    kept_tints, "kept"),
    "order": Preview("Draw Order", "From bright (first) to dark (last) within each draw call. Use it to check the "
                                   "viewpoint", order_tints),
    "walk": Preview("Walkable Region", "The floor that the player can reach, from blue (low) to yellow (high). Use it "
                                       "to find a room that is missing, or a way out", region_tints, "walk", veil=0.5),
    "drawn": Preview("Drawn from Cursor", "What the engine may draw, in any direction, for a player at the 3D cursor. "
                                          "Shift and right-click on a floor to move there. X-ray looks through roofs",
                     drawn_tints, "walk", cell_at_cursor, veil=0.85),
    "lod": Preview("Level of Detail", "Everything at one of its simpler levels. Use it to see what is drawn far away",
                   lod_tints, "lods", chosen_lod, veil=0.95),
}
ITEMS = [("none", "Off", "Show the scene as it is"), *((key, each.label, each.help) for key, each in PREVIEWS.items())]


@dataclass
class _Shown:
    key: object = None  # what `batches` were made for
    batches: tuple[Any, ...] = ()
    triangles: int = 0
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
    preview = PREVIEWS.get(context.window_manager.drawless_preview)
    has_tints = _shown.tints and _shown.source == source_of(context.scene).session_uid
    if not (has_tints or preview) or not context.space_data.overlay.show_overlays:
        return
    findings = findings_for(context.scene)
    x_ray = bool(preview and preview.veil and context.space_data.shading.show_xray)
    key = (preview, context.scene.session_uid, context.view_layer.name, id(findings), x_ray,
           preview and preview.follows(context))
    if key != _shown.key:
        if _is_settling() and not has_tints:
            return
        tints = [tint for tint in (preview.tints(context) if preview else _shown.tints) if len(tint.triangles)]
        _shown.key, _shown.batches = key, tuple(_upload(tint, X_RAY if x_ray else 1.0) for tint in tints)
        _shown.triangles = sum(len(tint.triangles) for tint in tints)
        bpy.app.timers.register(_redraw_sidebar)  # a region cannot be tagged while another is drawn
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_mask_set(True)
    if preview and preview.veil and _shown.batches:
        _draw_veil(preview.veil)
    gpu.state.depth_test_set("NONE" if x_ray else "LESS_EQUAL")
    with gpu.matrix.push_pop_projection():
        gpu.matrix.load_projection_matrix(_nearer(context.region_data))
        for batch in _shown.batches:
            batch.draw(gpu.shader.from_builtin(SHADER))
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")
    if preview and preview.follows is cell_at_cursor:
        _draw_cursor(context)
    gpu.state.blend_set("NONE")


def _redraw_sidebar() -> None:
    redraw("UI")


def _draw_veil(opacity: float) -> None:
    gpu.state.depth_test_set("NONE")
    with gpu.matrix.push_pop(), gpu.matrix.push_pop_projection():
        gpu.matrix.load_identity()
        gpu.matrix.load_projection_matrix(Matrix())
        _upload(Tint(SCREEN, (0, 0, 0, opacity))).draw(gpu.shader.from_builtin(SHADER))
    gpu.state.active_framebuffer_get().clear(depth=1.0)


def _draw_cursor(context: Context) -> None:
    """The veil covers Blender's own."""
    with gpu.matrix.push_pop():
        gpu.matrix.translate(context.scene.cursor.location)
        _upload(Tint(PIN, PIN_COLOUR)).draw(gpu.shader.from_builtin(SHADER))


def _nearer(view: Any) -> Matrix:
    """The projection, with every point moved towards the eye, which leaves it on its pixel."""
    projection = view.window_matrix.copy()
    projection[2] -= projection[3] * DEPTH_STEPS
    return projection @ Matrix.Scale(1 - DEPTH_SHARE, 4) if view.is_perspective else projection


def _upload(tint: Tint, opacity: float = 1.0) -> Any:
    return batch_for_shader(gpu.shader.from_builtin(SHADER), "TRIS", {
        "pos": np.ascontiguousarray(tint.triangles, np.float32).reshape(-1, 3),
        "color": (tint.triangle_colours * np.array((1, 1, 1, opacity), np.float32)).repeat(3, axis=0)})


def draw_previews(layout: UILayout, context: Context) -> None:
    manager, scene = context.window_manager, context.scene
    layout.column(align=True).prop(manager, "drawless_preview", expand=True)
    if not (preview := PREVIEWS.get(manager.drawless_preview)):
        return
    findings = findings_for(scene)
    if preview.needs == "walk" and not has_start(scene):
        paragraph(layout, "Choose the player's start first", "INFO")
    elif preview.needs == "lods" and not scene.drawless.lods:
        layout.prop(scene.drawless, "lods")
    elif preview.needs and not (findings and preview.needs in findings.report
                                and (findings.held or preview.needs not in PREVIEWED)):
        layout.operator("drawless.analyze", text="Analyze to Show It", icon="VIEWZOOM")
    elif not context.space_data.overlay.show_overlays:
        paragraph(layout, "Turn on the viewport's overlays", "INFO")
    elif preview.needs and findings:
        if preview.needs == "lods" and findings.lod_count:
            layout.prop(manager, "drawless_lod")
        if preview.follows is cell_at_cursor:
            layout.row().prop(scene.cursor, "location", text="")
        if caption := _caption(context, findings):
            paragraph(layout, caption)
        layout.operator("drawless.analyze", text="Analyze Again", icon="FILE_REFRESH")


def _caption(context: Context, findings: Findings) -> str:
    if not (run := findings.held):
        return ""
    share = f"{_shown.triangles:,} of {findings.report['before']['triangles']:,} triangles"
    match context.window_manager.drawless_preview:
        case "walk":
            return f"{run.level.report['walk']['floor_area']:,.0f} m² of floor"
        case "drawn" if cell_at_cursor(context) == OUTSIDE:
            return "The cursor is outside the walk, where everything is drawn"
        case "drawn":
            return share if run.settings.target.has_runtime else f"{share}, in three.js or Godot"
        case "lod":
            return f"{share}. The last level is {findings.lod_count}" if findings.lod_count else "No mesh gains by one"
    return ""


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
    WindowManager.drawless_lod = IntProperty(
        name="Level", description="0 is the full mesh. A mesh with fewer levels shows its last", default=1, min=0,
        update=lambda self, context: _chosen())
    undo.callback(delattr, WindowManager, "drawless_lod")
    undo.callback(SpaceView3D.draw_handler_remove, SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"),
                  "WINDOW")
    handlers = bpy.app.handlers
    add_handler(undo, handlers.depsgraph_update_post, _on_update)
    for event in (handlers.load_pre, handlers.undo_post, handlers.redo_post):
        add_handler(undo, event, _clear)
    undo.callback(_stop_timer)
    undo.callback(_chosen)
