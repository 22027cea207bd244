"""The previews of a walk: where the player can go, and what the engine draws from the 3D cursor."""

import numpy as np
from bpy.types import Context

from ..core.arrays import Array, rows, run_starts
from ..core.visibility.eye_space import EyeSpace
from ..core.visibility.visible_sets import OUTSIDE
from ..model.drawn_from import drawn_from
from ..steps.walk import walker_of
from .findings import run_for
from .tints import KEPT_COLOUR, Tint, graded, shaded

BY_HEIGHT = np.array([(0.05, 0.25, 0.9), (0.1, 0.75, 0.8), (0.95, 0.95, 0.6)])
DRAWN_COLOUR = (0.55, 0.85, 0.45, 1.0)
SQUARE = np.array([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]])


def region_tints(context: Context) -> list[Tint]:
    if not (run := run_for(context.scene)) or not (walk := run.level.survey.walk):
        return []
    walker = walker_of(run.level.scene, run.settings)
    tiles = _tiles(walk, -walker.lowest_eye)
    heights = tiles[:, 0, 2] - tiles[:, 0, 2].min()
    return [Tint(tiles, graded(heights / max(heights.max(), walker.height), BY_HEIGHT))]


def cell_at_cursor(context: Context) -> int:
    """A click puts the cursor on the floor, so an eye just above it counts too."""
    if not (run := run_for(context.scene)) or not (sets := run.level.survey.visibility):
        return OUTSIDE
    lowest = walker_of(run.level.scene, run.settings).lowest_eye
    eyes = np.array(context.scene.cursor.location) + np.outer((0, 1, 2), (0, 0, lowest))
    return next((cell for cell in sets.cells_at(eyes).tolist() if cell != OUTSIDE), OUTSIDE)


def drawn_tints(context: Context) -> list[Tint]:
    """In every direction. Kept objects have their own colour."""
    if not (run := run_for(context.scene)) or not run.level.survey.walk:
        return []
    world = run.level.scene.world
    chosen = np.flatnonzero(drawn_from(run.level.scene, run.level.survey, cell_at_cursor(context)))
    merges = run.level.scene.merging.take(world.owners.take(chosen))
    colours = np.where(merges[:, None], DRAWN_COLOUR, (*KEPT_COLOUR[:3], 1.0))
    return [shaded(Tint(rows(world.positions, rows(world.triangles, chosen)), colours), 0.8)]


def _tiles(space: EyeSpace, offset: float) -> Array:
    """(n, 3, 3) a rectangle below each run of spans that begin at one height."""
    order = np.lexsort((*space.columns.T, space.lows))
    (x, y), lows = space.columns[order].T, space.lows[order]
    starts = run_starts(x - np.arange(len(x)), y, lows)
    firsts, sizes = starts[:-1], np.column_stack([np.diff(starts), np.ones(len(starts) - 1)])
    tiles = np.empty((len(firsts), 2, 3, 3))
    tiles[..., :2] = (space.columns[order[firsts], None, None] + sizes[:, None, None] * SQUARE) * space.side
    tiles[..., 2] = lows[firsts, None, None] + offset
    return tiles.reshape(-1, 3, 3)
