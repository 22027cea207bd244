"""The switch that shows a result lit by its lightmaps."""

from bpy.types import Context, Operator, Scene, UILayout

from ..blender.result.baked_light import show_baked_light, shows_baked_light
from ..blender.result.edits import not_an_edit
from ..blender.result_record import LIGHTMAPS, RECORD, source_of
from .layouts import paragraph

SHOWN = "baked_light"  # in the record, so that a redraw need not look at the batches


def switch_baked_light(result: Scene, shown: bool) -> None:
    with not_an_edit(result):
        show_baked_light(result, shown)
    result[RECORD][SHOWN] = shows_baked_light(result)


class DRAWLESS_OT_toggle_baked_light(Operator):
    """Light the batches by their lightmaps alone, as an engine does. This view is not exported"""

    bl_idname = "drawless.toggle_baked_light"
    bl_label = "Baked Light"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("This needs a result that has lightmaps")
        return context.scene != source_of(context.scene) and bool(context.scene[RECORD][LIGHTMAPS])

    def execute(self, context: Context) -> set[str]:
        switch_baked_light(context.scene, not shows_baked_light(context.scene))
        return {"FINISHED"}


def draw_baked_light(layout: UILayout, context: Context) -> None:
    is_shown = bool(context.scene.get(RECORD, {}).get(SHOWN))
    layout.operator(DRAWLESS_OT_toggle_baked_light.bl_idname, icon="LIGHT_SUN", depress=is_shown)
    if is_shown and context.space_data.shading.type not in ("MATERIAL", "RENDERED"):
        paragraph(layout, "It shows in Material Preview", "INFO")


CLASSES = (DRAWLESS_OT_toggle_baked_light,)
