"""The Drawless tab of the 3D viewport's sidebar. Drawing it does no work that grows with the scene."""

from bpy.types import Context, Panel, UILayout

from ..blender.result_record import source_of
from .baked_light import draw_baked_light
from .last_export import last_export
from .layouts import draw_option, draw_scope, draw_start, draw_viewpoint, paragraph, split_layout
from .presets import DRAWLESS_PT_presets
from .previews import draw_previews, draw_tints_label
from .properties import PANEL_SECTIONS
from .running import Stepped

SECTION_LABELS = {"Checking": "Budgets", "Lods": "Levels of Detail"}
AT_THE_TOP = ("viewpoint", "camera", "engine")  # of the sidebar or of Settings, so their sections leave them out


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Drawless"
    layout: UILayout


class DRAWLESS_PT_main(Sidebar, Panel):
    bl_label = "Drawless"

    def draw_header_preset(self, context: Context) -> None:
        DRAWLESS_PT_presets.draw_panel_header(self.layout)

    def draw(self, context: Context) -> None:
        layout, scene = split_layout(self.layout), context.scene
        draw_option(layout, scene, "engine")
        layout.prop(scene.drawless, "device")
        draw_start(layout, scene)
        column, last = layout.column(align=True), last_export(scene)
        large = column.row(align=True)
        large.scale_y = 1.8
        if Stepped.progress:
            large.progress(factor=Stepped.progress[0], text=Stepped.progress[1])
        elif last:
            large.operator("drawless.export_again", icon="FILE_REFRESH")
        else:
            large.operator("drawless.export", text="Optimize and Export...", icon="EXPORT").all_formats = True
        if last:
            column.operator("drawless.export", text="Export As...", icon="EXPORT").all_formats = True
            row = column.row(align=True)
            row.operator("drawless.view", text="View", icon="URL")
            row.operator("drawless.open_report", text="Report", icon="TEXT")
        if scene.drawless.scope != "scene":
            paragraph(layout, f"Only the {scene.drawless.scope}: see Scope in Settings", "INFO")


class DRAWLESS_PT_steps(Sidebar, Panel):
    bl_label = "Steps"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        self.layout.operator("drawless.analyze", icon="VIEWZOOM")
        column = self.layout.column(align=True)
        column.operator("drawless.merge", icon="AUTOMERGE_OFF")
        column.operator("drawless.sort_triangles", icon="SORTSIZE")
        column.operator("drawless.reorder_vertices", icon="VERTEXSEL")


class DRAWLESS_PT_settings(Sidebar, Panel):
    bl_label = "Settings"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        draw_scope(split_layout(self.layout), context.scene)
        draw_viewpoint(self.layout, context.scene)


def _section_panel(title: str) -> type:
    def draw(self: Panel, context: Context) -> None:
        for name in PANEL_SECTIONS[title]:
            if name not in AT_THE_TOP:
                draw_option(split_layout(self.layout), context.scene, name)

    return type(f"DRAWLESS_PT_settings_{title.lower()}", (Sidebar, Panel), {
        "bl_label": SECTION_LABELS.get(title, title), "bl_parent_id": "DRAWLESS_PT_settings",
        "bl_options": {"DEFAULT_CLOSED"}, "draw": draw})


class DRAWLESS_PT_preview(Sidebar, Panel):
    bl_label = "Preview"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        column, is_source = self.layout.column(align=True), context.scene == source_of(context.scene)
        column.operator("drawless.optimize", icon="MOD_DECIM")
        column.operator("drawless.flip", text="Show Result" if is_source else "Show Source", icon="ARROW_LEFTRIGHT")
        draw_tints_label(self.layout)
        draw_previews(self.layout, context)
        draw_baked_light(self.layout, context)


CLASSES = (DRAWLESS_PT_main, DRAWLESS_PT_preview, DRAWLESS_PT_settings, *map(_section_panel, PANEL_SECTIONS),
           DRAWLESS_PT_steps)
