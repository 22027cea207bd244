"""The Results panel: warnings, further figures, batches and kept objects. Long lists are drawn a page at a time."""

from collections.abc import Iterator
from typing import Any

from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Operator, Panel, UILayout
from mathutils import Vector

from ..blender.result_record import source_of
from ..model.report import BatchEntry, ViewEntry, some, view_text
from .findings import Findings, findings_for, shown_findings
from .layouts import figure_table, paragraph
from .markers import select_only
from .panels import Sidebar

PAGE_LENGTH = 8
BATCHES, WARNINGS, LODS = "Batches", "Warnings", "Levels of Detail"  # the other lists are named after a reason to keep
CLOSED = -1
WORST_VIEWS = {"draw_calls": "Most Draws", "triangles": "Most Tris"}


def _needs_findings(cls: Any, context: Context) -> bool:
    cls.poll_message_set("Analyze or optimize first")
    return findings_for(context.scene) is not None


class DRAWLESS_OT_turn_page(Operator):
    """Open, close or leaf through this list"""

    bl_idname = "drawless.turn_page"
    bl_label = "Turn Page"
    bl_options = {"INTERNAL"}

    group: StringProperty()  # type: ignore[valid-type]
    page: IntProperty()  # type: ignore[valid-type]

    poll: Any = classmethod(_needs_findings)

    def execute(self, context: Context) -> set[str]:
        shown_findings(context).pages[self.group] = self.page
        return {"FINISHED"}


class DRAWLESS_OT_select(Operator):
    bl_idname = "drawless.select"
    bl_label = "Select"
    bl_description = "Select the objects of a batch, or those that are kept for a reason"
    bl_options = {"UNDO", "INTERNAL"}

    group: StringProperty(default=BATCHES, options={"SKIP_SAVE"})  # type: ignore[valid-type]
    index: IntProperty(default=-1, description="-1 is the whole list", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Context) -> bool:
        if context.mode != "OBJECT":
            cls.poll_message_set("Selecting objects needs Object Mode")
            return False
        return _needs_findings(cls, context)

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        entries = _entries(shown_findings(context), properties.group, properties.index)
        if properties.index < 0 or not entries:
            return ("Select every batch in the result, or in the source all objects that merge"
                    if properties.group == BATCHES else "Select every object that is kept for this reason")
        if properties.group != BATCHES:
            return f"Kept because {entries[0]['reason']}.\nClick to select it"
        return f"{_about(entries[0])}\nClick to select the batch in the result, or its objects in the source"

    def execute(self, context: Context) -> set[str]:
        entries = _entries(shown_findings(context), self.group, self.index)
        of_sources = self.group == BATCHES and context.scene == source_of(context.scene)
        names = {name for entry in entries for name in (entry["sources"] if of_sources else [entry["name"]])}
        objects = context.view_layer.objects
        chosen = [item for item in objects if item.name in names and item.visible_get() and not item.hide_select]
        if not chosen:
            self.report({"WARNING"}, "Nothing to select here: it is hidden, inside a collection instance, or renamed")
            return {"CANCELLED"}
        select_only(context, chosen)
        return {"FINISHED"}


def _about(batch: BatchEntry) -> str:
    materials = some([name or "faces with none" for name in batch["materials"]])
    return (f"{batch['triangles']:,} triangles and {batch['vertices']:,} vertices, made of {some(batch['sources'])}.\n"
            f"It takes a draw call for each of its materials: {materials}."
            + (f"\nApart from the others: {batch['apart']}." if batch.get("apart") else ""))


def _entries(findings: Findings, group: str, index: int) -> list[Any]:
    entries = findings.report["batches"] if group == BATCHES else findings.kept.get(group, [])
    return entries if index < 0 else entries[index:index + 1]


class DRAWLESS_OT_show_worst_view(Operator):
    bl_idname = "drawless.show_worst_view"
    bl_label = "Show Worst View"
    bl_description = "Look from the place that costs most, and put the 3D cursor there"
    bl_options = {"INTERNAL"}

    figure: EnumProperty(items=[(name, label, "") for name, label in WORST_VIEWS.items()])  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _needs_findings(cls, context) and "views" in shown_findings(context).report

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return (f"The worst view is {view_text(_worst_view(context, properties.figure), properties.figure)}\n"
                "Click to look from there, and put the 3D cursor there")

    def execute(self, context: Context) -> set[str]:
        view = _worst_view(context, self.figure)
        eye, direction = Vector(view["eye"]), Vector(view["direction"])
        context.scene.cursor.location = eye
        if shown := getattr(context.space_data, "region_3d", None):
            shown.view_perspective, shown.view_rotation = "PERSP", direction.to_track_quat("-Z", "Y")
            shown.view_location, shown.view_distance = eye + direction, 1.0
        return {"FINISHED"}


def _worst_view(context: Context, figure: str) -> ViewEntry:
    views = shown_findings(context).report["views"]
    return views["worst_triangles"] if figure == "triangles" else views["worst_draw_calls"]


class DRAWLESS_PT_results(Sidebar, Panel):
    bl_label = "Results"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return findings_for(context.scene) is not None

    def draw(self, context: Context) -> None:
        layout, findings = self.layout, shown_findings(context)
        for column, _, warning in _listing(layout, findings, WARNINGS, findings.report["warnings"]):
            paragraph(column, warning, "ERROR")
            column.separator()
        figure_table(layout, findings.title, findings.figures)
        for note in findings.notes:
            paragraph(layout, note, "INFO")
        if "views" in findings.report:
            buttons = layout.row(align=True)
            for figure, label in WORST_VIEWS.items():
                buttons.operator(DRAWLESS_OT_show_worst_view.bl_idname, text=label, icon="HIDE_OFF").figure = figure
        for column, index, batch in _listing(layout, findings, BATCHES, findings.report["batches"]):
            _select_button(column, BATCHES, index, f"{batch['name']}: {batch['vertices']:,} vertices")
        for column, _, chain in _listing(layout, findings, LODS, findings.report.get("lods", [])):
            paragraph(column, f"{chain['name']}: " + ", ".join(
                f"{count:,}" + f" at {error:.2g} m" * bool(error)
                for count, error in zip(chain["triangles"], chain["errors"])))
        if findings.kept:
            layout.label(text="Kept, by reason:")
        reasons = layout.column(align=True)
        for kind, entries in findings.kept.items():
            for column, index, entry in _listing(reasons, findings, kind, entries):
                _select_button(column, kind, index, entry["name"])


def _listing(layout: UILayout, findings: Findings, group: str, entries: list[Any]) -> Iterator[tuple[Any, int, Any]]:
    """Draws a list's heading and page buttons, and yields a layout, an index and an entry for each row."""
    if not entries:
        return
    page = findings.pages.get(group, 0 if group == WARNINGS else CLOSED)
    column = layout.column(align=True)
    heading = column.row(align=True)
    _page_button(heading, group, *((0, "RIGHTARROW") if page == CLOSED else (CLOSED, "DOWNARROW_HLT")))
    if group in (WARNINGS, LODS):
        heading.label(text=f"{group} ({len(entries):,})")
    else:
        count = findings.kept_counts.get(group, len(entries))
        heading.operator(DRAWLESS_OT_select.bl_idname, text=f"{group} ({count:,})").group = group
    if page == CLOSED:
        return
    rows = column.box().column(align=True)
    first = page * PAGE_LENGTH
    for index, entry in enumerate(entries[first:first + PAGE_LENGTH], first):
        yield rows, index, entry
    if (pages := -(-len(entries) // PAGE_LENGTH)) > 1:
        footer = rows.row()
        footer.alignment = "CENTER"
        _page_button(footer, group, (page - 1) % pages, "TRIA_LEFT")
        footer.label(text=f"{page + 1:,} of {pages:,}")
        _page_button(footer, group, (page + 1) % pages, "TRIA_RIGHT")


def _page_button(layout: UILayout, group: str, page: int, icon: str) -> None:
    button = layout.operator(DRAWLESS_OT_turn_page.bl_idname, text="", icon=icon, emboss=False)
    button.group, button.page = group, page


def _select_button(layout: UILayout, group: str, index: int, text: str) -> None:
    row = layout.row()
    row.alignment = "LEFT"
    button = row.operator(DRAWLESS_OT_select.bl_idname, text=text, emboss=False, translate=False)
    button.group, button.index = group, index


CLASSES = (DRAWLESS_OT_turn_page, DRAWLESS_OT_select, DRAWLESS_OT_show_worst_view, DRAWLESS_PT_results)
