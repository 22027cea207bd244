"""Lists the steps from a scene as it was read to a measured level. Every interface runs `optimizing`."""

from collections.abc import Callable, Generator
from itertools import accumulate

from .model.images import LevelImages
from .model.progress import Progress, within
from .model.scene import Scene
from .model.services import Baker, MaterialComparer
from .model.stages import Batched, Measured, Surveyed
from .settings import Settings
from .steps.advise import advise
from .steps.bake import bake_lightmaps
from .steps.combine_materials import combine_materials
from .steps.cull import cull
from .steps.divide import divide
from .steps.find_portals import find_portals
from .steps.find_unseen import find_unseen
from .steps.images import recode_images
from .steps.instance import choose_instances
from .steps.join_stacks import join_stacks
from .steps.lay_out_lightmaps import lay_out_lightmaps
from .steps.limit_lamps import limit_lamps
from .steps.look import look_around
from .steps.make_batches import make_batches
from .steps.measure import measure
from .steps.merge import merge
from .steps.sort import sort
from .steps.survey import survey
from .steps.walk import Walk, walk

READ = 0.1  # the share of the work that a reader has done

ImagesOf = Callable[[Batched], LevelImages]


def optimizing(scene: Scene, materials: MaterialComparer, baker: Baker | None, settings: Settings,
               images_of: ImagesOf = lambda _: LevelImages()) -> Generator[Progress, None, Measured]:
    """Runs every step. An atlas needs `materials` to be a whole `MaterialLibrary`, and a bake needs a `baker`.

    `images_of` lists the images that the level's file will hold, which is known only once its batches are.
    """
    walked, lit, surveyed = _milestones(settings)
    reach = yield from within(READ, walked, walk(scene, settings))  # first, since a start may be wrong
    yield walked, "Laying out lightmaps"
    scene = yield from within(walked, lit, bake_lightmaps(lay_out_lightmaps(scene, settings), reach, baker, settings))
    yield lit, "Combining materials"
    scene = combine_materials(scene, materials, settings)
    level = yield from within(lit, surveyed, _surveying(scene, reach, settings))
    return (yield from within(surveyed, 1, _batching(level, images_of, settings)))


def _surveying(scene: Scene, reach: Walk | None, settings: Settings) -> Generator[Progress, None, Surveyed]:
    yield 0.0, "Culling"
    portals = yield from within(0, 0.2, find_portals(scene, reach, settings))
    unseen = yield from within(0.2, 0.4, find_unseen(scene, reach, portals, settings))
    culled = cull(scene, unseen, choose_instances(scene, unseen, settings), settings)
    return (yield from within(0.4, 1, survey(culled, reach, portals, settings)))


def _batching(level: Surveyed, images_of: ImagesOf, settings: Settings) -> Generator[Progress, None, Measured]:
    yield 0.0, "Merging"
    planned = limit_lamps(merge(level, settings), settings)
    seen = look_around(planned, settings)
    planned = join_stacks(divide(planned, seen, settings), settings)
    end = 0.2 if settings.recodes_images else 0.8  # of batching
    yield 0.4 * end, "Sorting"
    batched = yield from within(0.6 * end, end, make_batches(sort(planned, seen, settings), settings))
    images = yield from within(end, 0.95, recode_images(batched, images_of(batched), settings))
    yield 0.95, "Measuring"
    return advise(measure(batched, images, seen, settings), seen, settings)


def _milestones(settings: Settings) -> list[float]:
    """Returns the progress after walking, baking and surveying, from their rough durations relative to batching."""
    surveys = bool(settings.walks or settings.cull_region or settings.cull_box)
    *ends, whole = accumulate((settings.walks, 20 * settings.bake_lightmaps, 5 * surveys,
                               1 + 4 * settings.recodes_images))
    return [READ + (1 - READ) * end / whole for end in ends]
