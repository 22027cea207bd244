"""Small shapes as points and faces."""

import numpy as np

from drawless.core.visibility.raster import cube_fragments

QUAD = ([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [(0, 1, 2, 3)])
CUBE = ([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)],
        [(0, 1, 3, 2), (2, 3, 7, 6), (6, 7, 5, 4), (4, 5, 1, 0), (2, 6, 4, 0), (7, 3, 1, 5)])
WEDGE = ([(0, 0, 0), (2, 0, 0), (0, 1, 0), (0.3, 0.2, 0.5)], [(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)])  # asymmetric


BOX = np.array(CUBE[0])[np.array(CUBE[1])[:, (0, 1, 2, 0, 2, 3)].reshape(-1, 3)]


def turned(chance):
    axes = np.linalg.qr(chance.normal(size=(3, 3)))[0]
    return axes * np.linalg.det(axes)


def owners_of_pixels(corners, two_sided, eye):
    found = cube_fragments(corners.reshape(-1, 3), np.arange(len(corners) * 3).reshape(-1, 3), two_sided, eye, 64)
    order = np.lexsort((found.depths, found.pixels))
    return found.triangles[order[np.unique(found.pixels[order], return_index=True)[1]]]
