"""Groups a level's triangles by the name of their material, since that is how an image's uses refer to it."""

from functools import cached_property

import numpy as np

from ...core.arrays import Array, stable_order
from ...model.scene import Scene


class MaterialGroups:
    def __init__(self, scene: Scene) -> None:
        names = [surface.name for surface in scene.surfaces]
        self.numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        self._by_surface = np.array([self.numbers[name] for name in names], np.int32)
        self._surfaces = scene.world.materials

    @cached_property
    def triangles(self) -> dict[int, Array]:
        """The triangles of each group that has any."""
        return indices_by_value(self._by_surface.take(self._surfaces))

    def of(self, triangles: Array) -> Array:
        """Returns the group of each of these triangles."""
        return self._by_surface.take(self._surfaces.take(triangles))


def indices_by_value(values: Array) -> dict[int, Array]:
    """Maps each number to the indices at which it occurs."""
    order, counts = stable_order(values), np.bincount(values)
    return {value: each for value, each in enumerate(np.split(order, counts.cumsum()[:-1])) if len(each)}
