"""A glTF level of two closed halls, west and east of the origin, with a start in each. Needs no Blender."""

import numpy as np
from gltf_levels import Gltf
from solids import BOX

from drawless.formats.gltf.document import INDEX_BUFFER

STARTS = {"walk_start": (-11, 0, 1, 11, 0, 1)}


def hill(level, side, material, height=0.4, **attributes):
    """A smooth bump on a square of one metre, in 2 * side * side triangles."""
    x, z = np.mgrid[-0.5:0.5:1j * (side + 1), -0.5:0.5:1j * (side + 1)].reshape(2, -1)
    y = height * np.exp(-12 * (x * x + z * z))
    normals = np.column_stack([24 * x * y, np.ones_like(y), 24 * z * y])
    corners = (np.arange(side)[:, None] * (side + 1) + np.arange(side)).reshape(-1, 1)
    indices = np.uint16(np.add(corners, (0, 1, side + 1, 1, side + 2, side + 1))).reshape(-1, 1)
    return level.primitive(material, POSITION=np.column_stack([x, y, z]), TEXCOORD_0=np.column_stack([x, z]),
                           NORMAL=normals / np.linalg.norm(normals, axis=1, keepdims=True), **attributes) | {
        "indices": level.add_accessor(indices, INDEX_BUFFER)}


def add_hero(level, side, material, **place):
    """A hill on one bone."""
    count = (side + 1)**2
    skinned = hill(level, side, material, WEIGHTS_0=[(1, 0, 0, 0)] * count)
    skinned["attributes"]["JOINTS_0"] = level.add_accessor(np.zeros((count, 4), np.uint8))
    level.node("Hero", level.mesh(skinned), skin=level.add("skins", {"joints": [level.node("Bone", **place)]}))


def halls():
    """One mesh is the floor of both, and each has six instances. The kept Crate and Hero are in the east."""
    level = Gltf()
    stone, moss, paint = (level.material(*each, doubleSided=True) for each in (
        ("Stone", (0.5, 0.5, 0.5)), ("Moss", (0.1, 0.8, 0.1)), ("Paint", (0.9, 0.1, 0.1))))
    box = level.primitive(stone, POSITION=BOX.reshape(-1, 3), NORMAL=None, TEXCOORD_0=None)
    walls = level.mesh(box | {"indices": level.add_accessor(np.arange(36, dtype=np.uint16)[:, None], INDEX_BUFFER)})
    level.node("Floor", level.mesh(hill(level, 64, stone, 0)), scale=[28, 1, 5])
    mound = level.mesh(hill(level, 16, moss))
    for side in (-1, 1):
        level.node(f"Hall{side}", walls, translation=[9 * side, 1.9, 0], scale=[10, 4, 5])
        for number in range(6):
            place = [side * (6 + number // 2), 0.01, number % 2 * 3 - 1.5]
            level.node(f"Mound{side}_{number}", mound, translation=place)
    level.node("Crate", level.mesh(hill(level, 10, paint)), translation=[8, 0.3, 0],
               extras={"drawless_keep": True, "cast_shadows": False})
    add_hero(level, 12, paint, translation=[7, 0.6, 0])
    return level
