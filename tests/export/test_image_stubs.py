"""A GLB gets large image files without Blender decoding them, and is the same as if it had."""

import bpy
import numpy as np
from builders import export, feed, image, principled, quad, textured


def picture(folder, name, file_format="PNG"):
    made = bpy.data.images.new(name, 256, 256, alpha=True)
    made.pixels.foreach_set(np.random.default_rng(len(bpy.data.images)).random(4 * 256**2, np.float32))
    made.file_format = file_format
    made.save(filepath=str(path := folder / f"{name}.{file_format.lower()}"))
    bpy.data.images.remove(made)
    return bpy.data.images.load(str(path))


def test_only_images_whose_channels_are_mixed_are_decoded(tmp_path):
    copied = [picture(tmp_path, "brick"), picture(tmp_path, "photo", "JPEG")]
    mixed = [picture(tmp_path, name) for name in ("paint", "rough", "metal", "worn")]
    materials = [textured(each, each.name) for each in (*copied, mixed[0], mixed[2])]
    packed = image("packed", np.full((256, 256, 4), 0.5))
    for material, pair in zip(materials[2:], (mixed[1:3], (mixed[3], packed))):
        for socket, each in zip(("Roughness", "Metallic"), pair):
            feed(principled(material).inputs[socket], "ShaderNodeTexImage", image=each)
    for number, material in enumerate(materials):
        quad(at=(3 * number, 0, 0), material=material)
    paths = [each.filepath for each in copied + mixed]
    export(tmp_path / "first", "glb")
    assert not any(each.has_data for each in copied) and [each.filepath for each in copied + mixed] == paths
    assert all(each.size[0] == 256 and each.has_data for each in copied + mixed)
    export(tmp_path / "second", "glb")
    assert (tmp_path / "first" / "level.glb").read_bytes() == (tmp_path / "second" / "level.glb").read_bytes()
