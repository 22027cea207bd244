"""Rows that the sidebar and the export dialog share."""

import textwrap
from collections.abc import Sequence
from typing import Any

import blf
import bpy
from bpy.types import Scene, UILayout

from ..blender.result_record import source_of
from ..blender.stored_settings import names_objects
from ..pages.summary import Cost
from ..settings import OPTIONS
from .choices import lacks_viewpoint
from .properties import value_of

LETTER_WIDTH = 6.2  # pixels, at an interface scale of 1
CELL_PADDING, BOX_MARGINS = 12, 52  # likewise; the second has the tabs of the sidebar in it
FONT = 0  # the interface's


def split_layout(layout: UILayout) -> Any:
    layout.use_property_split = True
    layout.use_property_decorate = False
    return layout


def paragraph(layout: UILayout, text: str, icon: str = "NONE") -> None:
    """Blender's labels do not wrap."""
    width = bpy.context.region.width / bpy.context.preferences.system.ui_scale - (55 if icon == "NONE" else 80)
    column = layout.column(align=True)
    column.scale_y = 0.8
    for number, line in enumerate(textwrap.wrap(text, max(12, int(width / LETTER_WIDTH)), max_lines=8)):
        column.label(text=line, icon="BLANK1" if number and icon != "NONE" else icon, translate=False)


def figure_table(layout: UILayout, title: str, costs: Sequence[Cost]) -> None:
    """Draws figures before and after. Their columns are as wide as they need, so that Blender cuts none off.

    A label that does not fit beside them gets a line of its own.
    """
    preferences = bpy.context.preferences
    scale, rows = preferences.system.ui_scale, [Cost(title, "Before", "After", False), *costs]
    blf.size(FONT, preferences.ui_styles[0].widget.points * scale)

    def width(text: str) -> float:
        size: Any = blf.dimensions(FONT, text)  # type: ignore[func-returns-value]
        return size[0] + CELL_PADDING * scale

    figures = [(row.before, "▲" * row.is_worse + row.after) for row in rows]
    before, after = (max(map(width, column)) for column in zip(*figures))
    whole, table = max(bpy.context.region.width - BOX_MARGINS * scale, 1), layout.box().column(align=True)
    spare = max(whole - before - after, 1)
    for row, texts in zip(rows, figures):
        lines = table.column(align=True)
        lines.alert = row.is_worse
        if not (fits := width(row.label) - CELL_PADDING * scale / 2 <= spare):
            lines.label(text=row.label)
        split = lines.split(factor=spare / whole, align=True)
        split.label(text=row.label * fits)
        cells = split.split(factor=before / (before + after), align=True)
        for text in texts:
            cell = cells.row(align=True)
            cell.alignment = "RIGHT"
            cell.label(text=text)


def draw_scope(layout: UILayout, scene: Scene) -> None:
    settings = scene.drawless
    column = layout.column()
    column.prop(settings, "scope")
    if settings.scope == "collection":
        _draw_picker(column, scene, "collection", "Collection", bpy.data, "collections")
    if settings.scope != "scene":
        column.prop(settings, "keep_rest")


def draw_start(layout: UILayout, scene: Scene) -> None:
    """The first start. Settings lists them all."""
    row = layout.row(align=True)
    _draw_picker(row, scene, "start", "Player Start", source_of(scene), "objects", option="walk_from")
    starts = len(value_of(scene, "walk_from", OPTIONS["walk_from"]))
    if not starts:
        row.operator("drawless.add_start", text="", icon="ADD")
    if starts > 1 or value_of(scene, "walk_start", OPTIONS["walk_start"]):
        paragraph(layout, "Settings > Walking has more starts" if starts else "A Start Point is set",
                  "INFO")


def draw_viewpoint(layout: UILayout, scene: Scene) -> None:
    settings = scene.drawless
    column = layout.column()
    column.prop(settings, "viewpoint_from")
    if settings.viewpoint_from == "object":
        _draw_picker(column, scene, "camera", "Object", source_of(scene), "objects")
    elif lacks_viewpoint(scene):
        column.separator()
        paragraph(column, "No camera: choose another viewpoint to sort near to far", "INFO")


def draw_option(layout: UILayout, scene: Scene, name: str) -> None:
    settings, option = scene.drawless, OPTIONS[name]
    match option.kind:
        case "texts":
            _draw_list(layout.column(align=True), scene, name)
        case "vector":
            layout.prop(settings, f"use_{name}")
            if getattr(settings, f"use_{name}"):
                column = layout.column(align=True)
                for index, label in enumerate(option.metavar.split()):
                    column.prop(settings, name, index=index, text=label)
        case "choices":
            layout.column(align=True).prop(settings, name)
        case "text" if names_objects(name):
            _draw_picker(layout, scene, name, option.label, source_of(scene), "objects")
        case _:
            layout.prop(settings, name)


def _draw_picker(layout: UILayout, scene: Scene, name: str, label: str, holder: Any, blocks: str,
                 option: str = "") -> None:
    """A search field that holds a name searches its whole list at each redraw, so a chosen name gets a plain field."""
    if getattr(scene.drawless, name):
        row = layout.row(align=True)
        row.prop(scene.drawless, name, text=label)
        row.operator("drawless.remove_entry", text="", icon="X").option = option or name
    else:
        layout.prop_search(scene.drawless, name, holder, blocks, text=label)


def _draw_list(column: UILayout, scene: Scene, name: str) -> None:
    option = OPTIONS[name]
    column.use_property_split = False
    column.label(text=option.label)
    for index, entry in enumerate(value_of(scene, name, option)):
        row = column.box().row()
        row.scale_y = 0.6
        row.label(text=entry, translate=False)
        button = row.operator("drawless.remove_entry", text="", icon="X", emboss=False)
        button.option, button.index = name, index
    if names_objects(name):
        column.prop_search(scene.drawless, f"add_{name}", source_of(scene), "objects", text="", icon="ADD")
    else:
        column.prop(scene.drawless, f"add_{name}", text="", icon="ADD", placeholder=f"Add {option.metavar.lower()}")
