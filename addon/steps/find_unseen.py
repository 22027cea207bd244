"""Find unseen: find the triangles that cannot be seen from the camera regions or the walk."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, rows
from ..core.visibility.beams import Sight
from ..core.visibility.contacts import Targets, contacts_of
from ..core.visibility.view_cells import View, ViewCellFinder
from ..model.keys import LIGHTMAP, NO_LIGHTMAP, RenderKey
from ..model.occluders import drawn, sidedness
from ..model.progress import Progress, labelled
from ..model.scene import Scene
from ..settings import Settings
from .find_portals import Portals
from .walk import Walk

LEAST_WORK, WORK_PER_TRIANGLE, MOST_WORK = 1e6, 2000, 2e8  # in tests of a portal
MOST_BLOCKS = 2000


class Unseen(NamedTuple):
    triangles: Array  # a mask of those that no camera sees
    casting: Array  # a mask of those among them that must stay, since their real-time shadows may fall into view
    gap: float  # the narrowest opening that was surely looked through


def find_unseen(scene: Scene, walk: Walk | None, portals: Portals | None,
                settings: Settings) -> Generator[Progress, None, Unseen | None]:
    """Returns None if nothing is to be culled. With a walk, that needs `remove_unseen`, and regions only add eyes."""
    if not portals or (walk and not settings.remove_unseen):
        return None
    hidden = drawn(scene)
    asked = np.flatnonzero(hidden)
    if scene.region and not walk:
        corners = rows(scene.world.positions, rows(scene.world.triangles, asked))
        asked = asked[np.any([cell.frames(corners) for cell in scene.region.cells], axis=0)]
    seen = yield from labelled("Culling", _seen(scene, portals, asked))
    hidden[asked[seen | ~portals.hidable.take(asked)]] = False
    keeps_shadows = scene.has_shadows and not settings.cull_shadows
    return Unseen(hidden, hidden & scene.grouping.where(_casts_in_real_time) & keeps_shadows,
                  portals.grid.gap * scene.metres_per_unit)


def _seen(scene: Scene, portals: Portals, asked: Array) -> Generator[float, None, Array]:
    """Returns a mask of those among some triangles that an eye may see while all doors are open."""
    (graph, graph_cells), triangles = portals.graphs[0], rows(scene.world.triangles, asked)
    targets = Targets(portals.points, triangles, sidedness(scene, asked), np.arange(len(asked)), np.ones(len(asked)),
                      portals.slack)
    sight = Sight(graph, contacts_of(graph, targets), targets.weights)
    blocks = yield from ViewCellFinder(portals.grid, portals.eyes, [View(sight, graph_cells)], 0, np.inf).blocks(
        min(LEAST_WORK + WORK_PER_TRIANGLE * len(asked), MOST_WORK), MOST_BLOCKS)
    bits = np.bitwise_or.reduce([cell.bits[0] for block in blocks for cell in block.cells])
    is_beyond = ~graph.tree.holds(portals.points[:, None]).take(triangles).all(axis=1)
    return np.asarray(np.unpackbits(bits, count=len(asked), bitorder="little").view(bool) | is_beyond)


def _casts_in_real_time(key: RenderKey) -> bool:
    return bool(key.properties["cast_shadows"] and key.properties[LIGHTMAP] == NO_LIGHTMAP)
