import bpy

bpy.context.scene.drawless.preset = '{"engine": "godot", "collision": "mesh"}'
