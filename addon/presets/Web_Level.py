import bpy

bpy.context.scene.drawless.preset = (
    '{"engine": "three", "lods": true, "collision": "mesh", "texture_size": 2048, "texture_format": "webp", '
    '"fit_textures": true, "max_texture_memory": 256}')
