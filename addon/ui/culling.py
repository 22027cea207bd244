"""The culling section's buttons: add a region, and preview what would go."""

from dataclasses import replace

from bpy.types import Context, Operator, Panel
from mathutils import Vector

from ..blender.membership import view_layer_of
from ..blender.run import optimizing
from ..blender.stored_settings import stored
from ..core.arrays import rows
from ..errors import DrawlessError
from .choices import chosen_subject, has_start
from .markers import AddsMarker, add_marker
from .panels import Sidebar
from .previews import show_tints
from .running import Stepped, Work
from .tints import Tint

RED = (1.0, 0.0, 0.0, 0.8)
NEW_REGION = (1.0, 1.0, 0.3)  # half sides: a few steps each way, around the height of an eye
EYE_HEIGHT = Vector((0, 0, 1.7))


class DRAWLESS_OT_add_region(AddsMarker, Operator):
    """Add a box that the camera stays in: around the scene's camera, or above the 3D cursor if there is no camera or \
already a region. Move and scale it to fit"""

    bl_idname = "drawless.add_region"
    bl_label = "Add Region"

    def execute(self, context: Context) -> set[str]:
        scene = context.scene
        view_layer_of(scene).update()
        at_camera = scene.camera and not stored(scene, "cull_region")
        place = scene.camera.matrix_world.translation if at_camera else scene.cursor.location + EYE_HEIGHT
        add_marker(context, "cull_region", "Camera Region", "CUBE", place).scale = NEW_REGION
        return {"FINISHED"}


class DRAWLESS_OT_preview_culling(Stepped, Operator):
    """Show in red what the camera never sees from its regions or on the walk, and count it. It changes nothing"""

    bl_idname = "drawless.preview_culling"
    bl_label = "Preview Culling"
    bl_options = {"REGISTER"}

    @classmethod
    def problem(cls, context: Context) -> str:
        scene = context.scene
        if has_start(scene):
            return super().problem(context) if stored(scene, "remove_unseen") else "With a walk, turn on Remove Unseen"
        has_region = stored(scene, "cull_region") or stored(scene, "cull_box")
        return super().problem(context) if has_region else "Add a region first"

    def steps(self, context: Context) -> Work:
        subject = chosen_subject(context)
        settings = replace(subject.settings, bake_lightmaps=False, materials="copies", sort="none", lods=False)
        read = yield from subject.stepping(optimizing(subject.scene, settings, subject.scope))
        read.discard()
        world, culled = read.level.scene.world, read.level.survey.culled
        if not (figures := read.report.get("culling")):
            raise DrawlessError("There are no faces that render, so there is nothing to cull.")
        count = f"{len(culled):,} of {figures['triangles']:,} triangles ({figures['share_removed']:.0%}) would go"
        if figures["shadows_only"]:
            count += f". {figures['shadows_only']:,} of them still cast shadows"
        show_tints(context, count, [Tint(rows(world.positions, rows(world.triangles, culled)), RED)])
        return count


class DRAWLESS_PT_regions(Sidebar, Panel):
    bl_parent_id = "DRAWLESS_PT_settings_culling"
    bl_label = "Regions"
    bl_options = {"HIDE_HEADER"}

    def draw(self, context: Context) -> None:
        column = self.layout.column(align=True)
        column.operator(DRAWLESS_OT_add_region.bl_idname, icon="CUBE")
        column.operator(DRAWLESS_OT_preview_culling.bl_idname, icon="HIDE_OFF")


CLASSES = (DRAWLESS_OT_add_region, DRAWLESS_OT_preview_culling, DRAWLESS_PT_regions)
