"""Make batches: turn the plan into meshes, each with its place in the visible sets and its LODs."""

from collections.abc import Generator
from itertools import count

from ..cache import Cache
from ..core.arrays import in_parallel
from ..core.batching.instancing import in_shape_space
from ..core.mesh.vertex_order import FirstUse
from ..model.batches import Batch, BatchPlan, BatchTargets
from ..model.keys import TILE, WHOLE_TILE
from ..model.progress import Progress
from ..model.stages import Batched, Sorted
from ..settings import Settings
from .lods import with_lods


def make_batches(level: Sorted, settings: Settings) -> Generator[Progress, None, Batched]:
    """Makes and names the meshes. Names ascend, since Blender is slow to create data-blocks in any other order."""
    digits = max(3, len(str(len(level.plan.batches))))
    names = (name for number in count(1) if (name := f"Batch_{number:0{digits}}") not in level.scene.taken_names)
    first_use = FirstUse(len(level.scene.world.positions))
    batches = in_parallel(lambda each: _batch(level, *each, first_use), zip(names, level.plan.batches))
    if settings.lods:
        return (yield from with_lods(level, batches, Cache(settings.cache)))
    return Batched(level.scene, level.survey, level.plan, tuple(batches), {})


def _batch(level: Sorted, name: str, plan: BatchPlan, first_use: FirstUse) -> Batch:
    """Makes one mesh, with its vertices in order of first use."""
    scene, key, instances = level.scene, plan.key.with_properties(**{TILE: list(WHOLE_TILE)}), plan.instances
    if instances:
        origin, sources = instances.matrices[:, :3, 3].mean(axis=0).round(), scene.sources_of(instances.placements)
        geometry = in_shape_space(scene.world_of(sources), scene.shapes, scene.placements, instances, plan.triangles)
    else:
        origin, geometry, sources = scene.extracted(plan.triangles, first_use)
    return Batch(name, key, origin, geometry, sources, instances, _targets(level, plan))


def _targets(level: Sorted, plan: BatchPlan) -> BatchTargets | None:
    if not ((sets := level.survey.visibility) and (parts := level.survey.parts)):
        return None
    own = parts.numbers.take(level.scene.world.triangle_starts.take(plan.instances.placements) if plan.instances
                             else plan.triangles)
    return BatchTargets(own, sets.part_targets.take(own))
