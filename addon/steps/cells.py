"""Assigns placements to cubes of `cell_size`. Only placements in the same cube merge or share a mesh."""

import numpy as np

from ..core.arrays import Array
from ..model.scene import Scene
from ..settings import Settings


def cell_numbers(scene: Scene, settings: Settings) -> Array:
    """Returns the cell of each placement. Its centre decides, so that no source is cut at a cell's border."""
    if not settings.cell_size:
        return np.zeros(len(scene.placement_sources), int)
    places = np.floor(scene.boxes.mean(axis=1) / settings.cell_size)
    return np.unique(places, axis=0, return_inverse=True)[1].ravel()
