import bpy

bpy.context.scene.drawless.preset = (
    '{"engine": "three", "lods": true, "collision": "mesh", "texture_size": 2048, "texture_format": "webp"}')
