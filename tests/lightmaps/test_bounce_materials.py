"""A bake's copy of a material gets cheap images for each pass, and is as before between passes."""

import numpy as np
import pytest
from builders import feed, image, principled, textured

from drawless.blender.materials.bounce_materials import BOUNCE_SIDE, BounceMaterials
from drawless.blender.materials.for_baking import receiver
from drawless.blender.temporary import Changes, Generated


@pytest.mark.parametrize(("lit_rows", "sampling"), [(1, "NONE"), (32, "AUTO")])
def test_images_shrink_and_indicator_lights_are_not_aimed_at(tmp_path, lit_rows, sampling):
    colour, glow = image("Colour", np.ones((512, 512, 4)), tmp_path), np.zeros((64, 64, 4)) + np.array([0, 0, 0, 1])
    glow[:lit_rows] = 1
    panel, generated = textured(colour), Generated()
    feed(principled(panel).inputs["Emission Color"], "ShaderNodeTexImage", image=image("Glow", glow, tmp_path))
    principled(panel).inputs["Emission Strength"].default_value = 1
    copy = receiver(panel, bounces := BounceMaterials(generated), generated)
    texture = principled(copy).inputs["Base Color"].links[0].from_node
    with Changes() as changes:
        bounces.shrink_images(changes)
        assert (texture.image.size[0], copy.cycles.emission_sampling) == (BOUNCE_SIDE, sampling)
    assert (texture.image, colour.size[0], copy.cycles.emission_sampling) == (colour, 512, "AUTO")
