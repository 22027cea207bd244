import bpy

bpy.context.scene.drawless.preset = '{"engine": "godot", "lods": true, "collision": "mesh"}'
