"""A grove of ferns, whose fronds are cutouts of thin leaflets."""

import numpy as np
from gltf_levels import Gltf

from drawless.core.texture.png import encode_png


def frond(side=128):
    """A third of it passes the cutoff, in stripes, so that plain mipmaps of it show nothing."""
    y, x = np.mgrid[:side, :side]
    alpha = 255 * (np.sin(y * 0.55 + np.abs(x - side / 2) * 0.3 + np.sin(x * y / 700)) > 0.5)
    return np.dstack([90 + x, 220 - y // 2, 60 + 0 * x, alpha]).astype(np.uint8)


def grove(count=12, ground=False, **leaf):
    """Each fern leans to one side, where it is red. They are turned and scaled, and every other one is mirrored."""
    level, chance = Gltf(), np.random.default_rng(1)
    turns, rises = chance.uniform(0, 2 * np.pi, 150), chance.uniform(0.2, 1.4, 150)
    along = np.column_stack([np.cos(turns) * np.cos(rises), np.sin(rises), np.sin(turns) * np.cos(rises)])
    across = np.column_stack([-np.sin(turns), 0 * turns, np.cos(turns)])
    starts = along * chance.uniform(0.2, 1.2, (150, 1)) * (1 + 0.6 * along[:, :1]) + (0, 0.3, 0)
    points = np.stack([starts + 0.13 * side * across + 0.6 * end * along for end in (0, 1) for side in (-1, 1)], axis=1)
    colours = np.where(along[:, :1] > 0.3, (1, 0.2, 0.2), (0.6, 1, 1))
    texture = level.texture(encode_png(frond()), minFilter=9987)
    paint = level.material("Frond", texture=texture, **{"alphaMode": "MASK", "doubleSided": True} | leaf)
    primitive = level.primitive(paint, POSITION=points.reshape(-1, 3), NORMAL=np.cross(across, along).repeat(4, axis=0),
                                TEXCOORD_0=np.tile([(0, 0), (1, 0), (0, 1), (1, 1)], (150, 1)),
                                COLOR_0=colours.repeat(4, axis=0))
    corners = 4 * np.arange(150)[:, None] + (0, 1, 2, 2, 1, 3)
    fern = level.mesh(primitive | {"indices": level.add_indices(corners, 600)})
    for number in range(count**2):
        turn, size = chance.uniform(0, np.pi), chance.uniform(0.8, 1.3)
        level.node(f"Fern {number}", fern, rotation=[0, np.sin(turn), 0, np.cos(turn)],
                   translation=[7.0 * (each - count // 2) for each in (number % count, count // 2, number // count)],
                   scale=[size * (-1) ** number, size, size])
    if ground:
        level.node("Ground", level.mesh(level.primitive(level.material("Ground"))), translation=[-60, 0, 60],
                   rotation=[-0.5**0.5, 0, 0, 0.5**0.5], scale=[60, 120, 1])
    return level
