"""The steps from a level as it was read to an optimized one. Every interface steps through `optimizing`."""

from collections.abc import Generator
from itertools import accumulate

from .model.level import Level
from .model.progress import Progress, within
from .model.services import Baker, MaterialComparer
from .settings import Settings
from .steps.advise import advise
from .steps.bake import bake_lightmaps
from .steps.combine_materials import combine_materials
from .steps.cull import cull
from .steps.cut_parts import cut_parts
from .steps.divide import divide
from .steps.find_portals import find_portals
from .steps.instance import instance
from .steps.lay_out_lightmaps import lay_out_lightmaps
from .steps.limit_lamps import limit_lamps
from .steps.lods import make_lods
from .steps.look import look_around
from .steps.measure import measure
from .steps.merge import merge
from .steps.sort import sort
from .steps.survey import survey
from .steps.walk import walk

READ = 0.1  # the share of the work that a reader has done
OPTIMIZED = 0.9  # the share of an export that is done when writing begins


def optimizing(level: Level, materials: MaterialComparer, baker: Baker | None,
               settings: Settings) -> Generator[Progress, None, Level]:
    """An atlas needs `materials` to be a whole `MaterialLibrary`, and a bake needs a `baker`."""
    walked, lit, surveyed = _milestones(settings)
    level = yield from within(READ, walked, walk(level, settings))  # first, since a start may be wrong
    yield walked, "Laying out lightmaps"
    level = lay_out_lightmaps(level, settings)
    level = yield from within(walked, lit, bake_lightmaps(level, baker, settings))
    yield lit, "Combining materials"
    level = combine_materials(level, materials, settings)
    level = yield from within(lit, surveyed, _surveying(level, settings))
    return (yield from within(surveyed, 1, _batching(level, settings)))


def _surveying(level: Level, settings: Settings) -> Generator[Progress, None, Level]:
    yield 0.0, "Culling"
    portals = yield from within(0, 0.2, find_portals(level, settings))
    level = yield from within(0.2, 0.4, cull(level, portals, settings))
    return (yield from within(0.4, 1, survey(cut_parts(level, settings), portals)))


def _batching(level: Level, settings: Settings) -> Generator[Progress, None, Level]:
    yield 0.0, "Merging"
    level = merge(instance(level, settings), settings)
    level = limit_lamps(level, settings)
    seen = look_around(level, settings)
    level = divide(level, seen, settings)
    yield 0.3, "Sorting"
    level = sort(level, seen, settings)
    level = yield from within(0.6, 0.95, make_lods(level, settings))
    yield 0.95, "Measuring"
    return advise(measure(level, seen, settings), seen, settings)


def _milestones(settings: Settings) -> list[float]:
    """The share that is done after walking, baking and surveying, by how much longer than batching each takes."""
    surveys = bool(settings.walks or settings.cull_region or settings.cull_box)
    *ends, whole = accumulate((settings.walks, 20 * settings.bake_lightmaps, 5 * surveys, 1))
    return [READ + (1 - READ) * end / whole for end in ends]
