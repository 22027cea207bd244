"""A glTF level of two closed rooms, with all that three.js's script culls. Needs no Blender."""

import numpy as np
from gltf_levels import Gltf
from solids import BOX

from drawless.formats.gltf.document import INDEX_BUFFER

CORNERS = BOX.reshape(-1, 3)
STARTS = (2, 0, 1, 16, 0, 1)
CRATES = 12  # in each room


def solid(level, material, corners=CORNERS, more=()):
    return {"attributes": {"POSITION": level.add_accessor(np.float32(corners), bounded=True), **dict(more)},
            "indices": level.add_accessor(np.arange(len(corners), dtype=np.uint16), INDEX_BUFFER), "material": material}


def two_rooms():
    """They reach from x = 0 to 8, and from 13 to 22. The wall between them casts no shadow."""
    level, chance = Gltf(), np.random.default_rng(0)
    stone, wood, gold, moss = (level.material(str(colour), colour)
                               for colour in ((0.5, 0.5, 0.5), (0.6, 0.2, 0), (1, 0.8, 0), (0, 0.5, 0.1)))

    def block(low, high, **more):
        corners = (CORNERS + 0.5) * np.subtract(high, low) + low
        level.node("Wall", level.mesh(solid(level, stone, corners)), **more)

    for low, high in [((-1, -1, -5), (23, 0, 5)), ((-1, 4, -5), (23, 5, 5)), ((-1, 0, -5), (23, 4, -4)),
                      ((-1, 0, 4), (23, 4, 5)), ((-1, 0, -4), (0, 4, 4)), ((22, 0, -4), (23, 4, 4))]:
        block(low, high)
    block((8, 0, -4), (13, 4, 4), extras={"cast_shadows": False})
    crate = level.mesh(solid(level, wood, CORNERS * 0.5), solid(level, gold, CORNERS * 0.2 + (0, 0.35, 0)))
    post = level.mesh(solid(level, wood, CORNERS * (0.2, 1, 0.2)))
    for x in (0, 14):
        level.node("Post", post, translation=[x + 4.5, 0.5, 0.5])
        for number in range(CRATES):
            level.node("Crate", crate, translation=[x + 3 + number % 2 * 3, 0.25, number // 2 - 3])
        for z in (-2, 2):
            rocks = CORNERS * 0.2 + chance.uniform((x + 3, 0, z - 1), (x + 7, 3, z + 1), (25, 1, 3))
            halves = np.split(rocks.reshape(-1, 3), [36 * 15])
            level.node("Rocks", level.mesh(*(solid(level, *each) for each in zip((moss, gold), halves))))

    level.node("Chest", level.mesh(solid(level, gold)), translation=[19, 1, -1], extras={"drawless_keep": True})
    shifts = level.add_accessor(np.float32([(1, 0, 0)] * 36), bounded=True)
    level.node("Blob", level.mesh(solid(level, moss) | {"targets": [{"POSITION": shifts}]}, weights=[0]),
               translation=[19, 1, 1], extras={"drawless_keep": True})
    skin = {"JOINTS_0": level.add_accessor(np.zeros((36, 4), np.uint16)),
            "WEIGHTS_0": level.add_accessor(np.float32([(1, 0, 0, 0)] * 36))}
    level.node("Guard", level.mesh(solid(level, wood, np.add(CORNERS, (19, 2.5, 0)), skin)),
               skin=level.add("skins", {"joints": [level.node("Bone")]}))
    return level
