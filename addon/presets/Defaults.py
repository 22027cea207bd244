import bpy

bpy.context.scene.drawless.preset = '{"engine": "none"}'
