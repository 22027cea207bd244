import bpy

bpy.context.scene.drawless.preset = '{"engine": "three", "preset": "desktop", "collision": "mesh"}'
