"""Named sets of settings, in Blender's own preset folders."""

from pathlib import Path

import bpy
from bl_operators.presets import AddPresetBase
from bl_ui.utils import PresetPanel
from bpy.props import StringProperty
from bpy.types import Context, Operator, Panel

BUILT_IN = Path(__file__).parents[1] / "presets"


class DRAWLESS_PT_presets(PresetPanel, Panel):
    bl_label = "Drawless Presets"
    preset_subdir = "drawless"

    def draw(self, context: Context) -> None:
        """Blender 4.2 does not look for presets in an extension's folder."""
        self.layout.emboss, self.layout.operator_context = "PULLDOWN_MENU", "EXEC_DEFAULT"
        self.path_menu([str(BUILT_IN), *bpy.utils.preset_paths(self.preset_subdir)], "drawless.apply_preset",
                       filter_ext=lambda extension: extension == ".py", add_operator="drawless.add_preset")


class DRAWLESS_OT_apply_preset(Operator):
    """Take the settings from this preset. Starts, budgets, the scope, the viewpoint and camera regions stay"""

    bl_idname = "drawless.apply_preset"
    bl_label = "Apply Preset"
    bl_options = {"UNDO", "INTERNAL"}  # Blender's own operator makes no undo step

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def execute(self, context: Context) -> set[str]:
        bpy.ops.script.execute_preset(filepath=self.filepath, menu_idname=DRAWLESS_PT_presets.__name__)
        return {"FINISHED"}


class DRAWLESS_OT_add_preset(AddPresetBase, Operator):
    """Save the settings as a preset for other files, or remove one"""

    bl_idname = "drawless.add_preset"
    bl_label = "Add Drawless Preset"
    preset_menu = DRAWLESS_PT_presets.__name__
    preset_subdir = DRAWLESS_PT_presets.preset_subdir
    preset_values = ["bpy.context.scene.drawless.preset"]


CLASSES = (DRAWLESS_PT_presets, DRAWLESS_OT_apply_preset, DRAWLESS_OT_add_preset)
