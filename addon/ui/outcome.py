"""What shows under the main button after a run: the costs, budgets that were missed, and advice."""

from typing import Any

from bpy.props import IntProperty
from bpy.types import Context, Operator, Panel, UILayout

from ..blender.stored_settings import store
from ..model.report import Advice
from ..pages.summary import advice_gain
from ..settings import OPTIONS, read_values
from .findings import findings_for, shown_findings
from .layouts import figure_table, paragraph
from .panels import Sidebar
from .properties import choice_label, value_of
from .running import redraw


def _advice(context: Context, index: int) -> Advice | None:
    findings = findings_for(context.scene)
    return next(iter(findings.report.get("advice", [])[index:]), None) if findings else None


class DRAWLESS_OT_apply_advice(Operator):
    bl_idname = "drawless.apply_advice"
    bl_label = "Apply Advice"
    bl_description = "Change the settings as the last run advised"
    bl_options = {"UNDO", "INTERNAL"}

    index: IntProperty(min=0, options={"SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        if not (advice := _advice(context, properties.index)):
            return cls.bl_description
        changes = " and ".join(_change(name, value) for name, value in advice["settings"].items())
        return f"{advice['caution']}\nClick to {changes}".strip()

    def execute(self, context: Context) -> set[str]:
        if not (advice := _advice(context, self.index)):
            self.report({"WARNING"}, "The last run gave no such advice")
            return {"CANCELLED"}
        for name, value in read_values(advice["settings"]).items():
            store(context.scene, name, value)
        redraw("UI")
        return {"FINISHED"}


def _change(name: str, value: Any) -> str:
    option = OPTIONS[name]
    if option.kind == "switch":
        return f"turn {'on' if value else 'off'} {option.label}"
    shown = ", ".join(map(str, value)) if isinstance(value, list) else choice_label(value) if option.choices else value
    return f"set {option.label} to {shown}"


class DRAWLESS_PT_outcome(Sidebar, Panel):
    bl_parent_id = "DRAWLESS_PT_main"
    bl_label = "Outcome"
    bl_options = {"HIDE_HEADER"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return findings_for(context.scene) is not None

    def draw(self, context: Context) -> None:
        layout, findings = self.layout, shown_findings(context)
        figure_table(layout, findings.title, findings.costs)
        for problem in findings.report.get("problems", ()):
            paragraph(layout, problem, "CANCEL")
        if warnings := findings.report["warnings"]:
            paragraph(layout, f"Warnings: {len(warnings):,}, in Results", "ERROR")
        for index, advice in enumerate(findings.report.get("advice", ())):
            _draw_advice(layout.box().column(), context, index, advice)


def _draw_advice(layout: UILayout, context: Context, index: int, advice: Advice) -> None:
    wanted = read_values(advice["settings"])
    paragraph(layout, advice["title"], "LIGHT")
    paragraph(layout, advice_gain(advice))
    if not wanted:
        paragraph(layout, advice["caution"])
    elif all(value_of(context.scene, name, OPTIONS[name]) == value for name, value in wanted.items()):
        layout.label(text="Applied, for the next run", icon="CHECKMARK")
    else:
        layout.operator(DRAWLESS_OT_apply_advice.bl_idname, text="Apply").index = index


CLASSES = (DRAWLESS_OT_apply_advice, DRAWLESS_PT_outcome)
