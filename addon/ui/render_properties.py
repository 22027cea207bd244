"""The Drawless panels of an object and of a collection. They edit plain custom properties."""

from typing import Any, NamedTuple

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Operator, Panel, UILayout

from ..blender.properties import plain
from ..model.keys import KEEP, KEY_PROPERTIES, LIGHTMAP, TILE, WHOLE_TILE
from .layouts import paragraph


class PropertyRow(NamedTuple):
    label: str
    help: str
    first_value: Any  # what a click on Set gives


ROWS = {
    KEEP: PropertyRow("Keep", "On: never merge this, because the game looks it up or moves it. Off: merge it although "
                              "a reference, a name or its material would keep it", True),
    "layer": PropertyRow("Layer", "The engine's layer. Set it when cameras, lights or physics treat this apart", 0),
    "static_flags": PropertyRow(
        "Static Flags", "Unity's static flags as a number. Set it for occlusion and navigation", 0),
    "sorting_layer": PropertyRow("Sorting Layer", "The sorting layer in which the engine draws this", 0),
    "sorting_order": PropertyRow("Sorting Order", "The place within the sorting layer. Lower is drawn earlier", 0),
    "cast_shadows": PropertyRow(
        "Cast Shadows", "Cast real-time shadows. Turn it off for small things. Unset, it follows shadow ray visibility",
        True),
    "receive_shadows": PropertyRow(
        "Receive Shadows", "Show real-time shadows on this. Turn it off for what glows or is far away", True),
    "light_probe_usage": PropertyRow(
        "Light Probes", "How light probes light this: Unity's mode, by name or number", "none"),
    "reflection_probe_usage": PropertyRow(
        "Reflection Probes", "How this uses reflection probes: Unity's mode, by name or number", "none"),
    "probe_anchor": PropertyRow("Probe Anchor", "The name of the object at which probes are sampled for this", "none"),
    "light_probe_volume": PropertyRow("Probe Volume", "The name of the probe volume that lights this", "none"),
    LIGHTMAP: PropertyRow("Index", "The lightmap that this was baked into. -1 is none", 0),
    TILE: PropertyRow("Tile", "The part of its lightmap that this has: scale X and Y, then offset X and Y", WHOLE_TILE),
}
RENDER_KEY = [name for name in KEY_PROPERTIES if name != LIGHTMAP]


def _row(name: str) -> PropertyRow:
    """A key with no row above still shows."""
    return ROWS.get(name) or PropertyRow(name.replace("_", " ").title(), "Objects merge only when this agrees",
                                   "none" if KEY_PROPERTIES[name][1] is None else KEY_PROPERTIES[name][1])


def _assign(holder: Any, name: str, value: Any) -> None:
    holder.pop(name, None)  # else Blender keeps the old value's type
    if value is not None:
        holder[name] = value
        if isinstance(value, str | int | float | tuple):
            holder.id_properties_ui(name).update(description=_row(name).help)
    holder.update_tag()


class OnHolder:
    bl_options = {"UNDO", "INTERNAL"}

    of_collection: BoolProperty(options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def holder(self, context: Context) -> Any:
        return context.collection if self.of_collection else context.object


class DRAWLESS_OT_toggle_mark(OnHolder, Operator):
    bl_idname = "drawless.toggle_mark"
    bl_label = "Set or Unset Property"
    bl_description = "Add this custom property, or remove it"

    name: StringProperty(default=KEEP)  # type: ignore[valid-type]

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        is_set = properties.name in (context.collection if properties.of_collection else context.object)
        return "Remove it, and inherit the value again" if is_set else (
            f"{_row(properties.name).help}.\nAdds the custom property {properties.name}")

    def execute(self, context: Context) -> set[str]:
        holder = self.holder(context)
        if holder is None or not holder.is_editable:
            self.report({"ERROR"}, "There is no active object or collection that can be edited")
            return {"CANCELLED"}
        _assign(holder, self.name, None if self.name in holder else _row(self.name).first_value)
        return {"FINISHED"}


class DRAWLESS_OT_copy_marks(OnHolder, Operator):
    """Give the selected objects these values. What is not set here is removed from them"""

    bl_idname = "drawless.copy_marks"
    bl_label = "Copy to Selected"

    names: StringProperty(default=" ".join([KEEP, *RENDER_KEY]))  # type: ignore[valid-type]

    def execute(self, context: Context) -> set[str]:
        holder = self.holder(context)
        targets = [item for item in context.view_layer.objects.selected if item != holder and item.is_editable]
        if holder is None or not targets:
            self.report({"WARNING"}, "Select the objects to copy to")
            return {"CANCELLED"}
        for name in self.names.split():
            value = plain(holder.get(name))
            for item in targets:
                _assign(item, name, tuple(value) if name == TILE and isinstance(value, list) else value)
        self.report({"INFO"}, f"Copied to {len(targets):,} selected")
        return {"FINISHED"}


def _draw_rows(layout: UILayout, holder: Any) -> None:
    layout.enabled = holder.is_editable
    _draw_row(layout, holder, KEEP)
    for title, names in (("Render Key", RENDER_KEY), ("Lightmap", [LIGHTMAP, TILE])):
        header, body = layout.panel(f"drawless_{title}", default_closed=False)
        header.label(text=title)
        if body:
            for name in names:
                _draw_row(body, holder, name)
            _button(body, holder, DRAWLESS_OT_copy_marks, icon="DUPLICATE").names = " ".join(names)
    paragraph(layout, "What is not set comes from the nearest collection that sets it", "INFO")


def _draw_row(layout: UILayout, holder: Any, name: str) -> None:
    split = layout.split(factor=0.4)
    label = split.row()
    label.alignment = "RIGHT"
    label.label(text=_row(name).label)
    row = split.row(align=True)
    if name not in holder:
        _button(row, holder, DRAWLESS_OT_toggle_mark, text="Set", icon="ADD").name = name
    else:
        if isinstance(plain(holder[name]), dict | list) and not hasattr(holder[name], "to_list"):
            row.label(text="Unreadable", icon="ERROR")
        else:
            row.column(align=True).prop(holder, f'["{name}"]', text="")
        _button(row, holder, DRAWLESS_OT_toggle_mark, text="", icon="X").name = name
    _button(row, holder, DRAWLESS_OT_copy_marks, text="", icon="DUPLICATE").names = name


def _button(layout: UILayout, holder: Any, operator: Any, **looks: str) -> Any:
    button = layout.operator(operator.bl_idname, **looks)
    button.of_collection = holder.id_type == "COLLECTION"
    return button


class InProperties:
    bl_label = "Drawless"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_options = {"DEFAULT_CLOSED"}


class DRAWLESS_PT_object(InProperties, Panel):
    bl_context = "object"

    def draw(self, context: Context) -> None:
        _draw_rows(self.layout, context.object)


class DRAWLESS_PT_collection(InProperties, Panel):
    bl_context = "collection"

    def draw(self, context: Context) -> None:
        _draw_rows(self.layout, context.collection)


CLASSES = (DRAWLESS_OT_toggle_mark, DRAWLESS_OT_copy_marks, DRAWLESS_PT_object, DRAWLESS_PT_collection)
