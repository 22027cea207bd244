"""Find unseen: find the triangles that cannot be seen from the camera regions or the walk."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, rows
from ..core.visibility.beams import Sight
from ..core.visibility.contacts import Targets, contacts_of
from ..core.visibility.octree import within_root
from ..core.visibility.view_cells import View, ViewCellFinder
from ..model.keys import LIGHTMAP, NO_LIGHTMAP, RenderKey
from ..model.occluders import drawn, sidedness
from ..model.progress import Progress, labelled, within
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
    seen = yield from Cache(settings.cache).generator(_seen)(portals, rows(scene.world.triangles, asked),
                                                             sidedness(scene, asked))
    hidden[asked[seen | ~portals.hidable.take(asked)]] = False
    keeps_shadows = scene.has_shadows and not settings.cull_shadows
    return Unseen(hidden, hidden & scene.grouping.where(_casts_in_real_time) & keeps_shadows,
                  portals.grid.gap * scene.metres_per_unit)


def _seen(portals: Portals, triangles: Array, sides: Array) -> Generator[Progress, None, Array]:
    """Returns a mask of those among some triangles that an eye may see while all doors are open."""
    (graph, graph_cells), count = (yield from within(0, 0.4, portals.graphs()))[0], len(triangles)
    targets = Targets(portals.points, triangles, sides, np.arange(count), np.ones(count), portals.slack)
    finder = ViewCellFinder(portals.grid, portals.eyes,
                            [View(Sight(graph, contacts_of(graph, targets), targets.weights), graph_cells)], 0, np.inf)
    blocks = yield from within(0.4, 1, labelled("Culling", finder.blocks(
        min(LEAST_WORK + WORK_PER_TRIANGLE * count, MOST_WORK), MOST_BLOCKS)))
    bits = np.bitwise_or.reduce([cell.bits[0] for block in blocks for cell in block.cells])
    is_beyond = ~within_root(portals.points[:, None], portals.grid.tile).take(triangles).all(axis=1)
    return np.asarray(np.unpackbits(bits, count=count, bitorder="little").view(bool) | is_beyond)


def _casts_in_real_time(key: RenderKey) -> bool:
    return bool(key.properties["cast_shadows"] and key.properties[LIGHTMAP] == NO_LIGHTMAP)
