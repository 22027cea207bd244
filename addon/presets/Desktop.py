import bpy

bpy.context.scene.drawless.device = "desktop"
