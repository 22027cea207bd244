"""Finds the placements that could be instances. steps/instance.py decides which of them are."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array, first_equal_row
from ..core.mesh.placing import Placements
from ..core.mesh.streams import TANGENT
from ..core.mesh.transforms import has_shear, is_solid
from ..core.mesh.welding import Shapes
from ..settings import Settings
from .materials import Alpha, shading_of
from .sources import Source

MOST_REAL_TRIANGLES = 4_000_000
FEWEST_COPIES = 16
WIDEST = 8192  # metres, within which 32-bit translations are right to a quarter of a millimetre


def can_instance(matrices: Array, has_tangents: Array | bool) -> Array:
    """Returns a mask of the matrices that an instance can have. Engines neither shear one nor mirror its tangents."""
    return is_solid(matrices) & ~has_shear(matrices) & ~(has_tangents & (np.linalg.det(matrices) < 0))


def may_be_instances(sources: Sequence[Source], placement_sources: Array, matrices: Array) -> Array:
    """Returns a mask of the placements that could be instances. No blended one can: engines sort those one by one."""
    opaque, has_tangents = np.array([(
        each.merges and all(shading_of(material).alpha != Alpha.BLENDED for material in each.used_materials),
        TANGENT in (*each.layout.streams, *each.mesh.corners.streams)) for each in sources],
        bool).reshape(-1, 2)[placement_sources].T
    return opaque & can_instance(matrices, has_tangents)


def placed_alike(matrices: Array) -> Array:
    """Labels the matrices that can share a batch: they agree in mirroring, and lie in one cube of WIDEST metres."""
    return first_equal_row(np.linalg.det(matrices) < 0, np.rint(matrices[:, :3, 3] / WIDEST))


def originals(sources: Sequence[Source], placement_sources: Array, shapes: Shapes, placements: Placements,
              settings: Settings) -> Array:
    """Returns for each placement its own number, or that of an equal one that stands for it in the world.

    That spares a huge level's memory. It is done only where no step can treat the copies differently, and it binds
    the later choice: a placement with no triangles of its own must become an instance.
    """
    own = np.arange(len(placement_sources))
    if (np.diff(shapes.triangle_starts)[placements.shapes].sum() <= MOST_REAL_TRIANGLES or not settings.instances
            or not settings.has_gpu_instances or settings.cull_region or settings.cull_box or settings.bake_lightmaps
            or settings.cell_size or settings.walks or any(each.is_lightmapped or each.varies for each in sources)):
        return own
    kinds: dict[object, int] = {}
    numbers = np.array([kinds.setdefault((each.mesh, each.materials, each.key), len(kinds)) for each in sources])
    fit = may_be_instances(sources, placement_sources, placements.matrices)
    firsts = first_equal_row(numbers[placement_sources], fit, placed_alike(placements.matrices))
    return np.where(fit & (np.bincount(firsts)[firsts] >= FEWEST_COPIES), firsts, own)
