"""The lamps that engines light meshes with one by one, and the suns that cast shadows."""

from collections.abc import Container, Iterator

import bpy
import numpy as np
from bpy.types import Depsgraph, Object

from ...core.arrays import Array
from ...core.batching.lamps import Lamp


def read_lamps(depsgraph: Depsgraph, owners: Container[Object]) -> Iterator[Lamp]:
    """Instanced ones too. A sun reaches everything, and glTF has no area lamps."""
    for instance in depsgraph.object_instances if bpy.data.lights else ():
        if (instance.object.type == "LIGHT" and (light := instance.object.data).type in ("POINT", "SPOT")
                and (instance.parent or instance.object).original in owners):
            yield Lamp(np.array(instance.matrix_world), light.cutoff_distance if light.use_custom_distance else None,
                       light.spot_size / 2 if light.type == "SPOT" else None, light.use_shadow)


def read_suns(depsgraph: Depsgraph, owners: Container[Object]) -> Iterator[Array]:
    """Yields the direction in which each sun shines, if it casts a shadow."""
    for instance in depsgraph.object_instances if any(light.type == "SUN" for light in bpy.data.lights) else ():
        if (instance.object.type == "LIGHT" and (light := instance.object.data).type == "SUN" and light.use_shadow
                and (instance.parent or instance.object).original in owners):
            yield -np.array(instance.matrix_world)[:3, 2]
