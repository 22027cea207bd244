"""Look: sample what the camera sees. Dividing, sorting and measuring all take that sample."""

import numpy as np

from ..core.visibility.frusta import VIEWS, Frusta, panorama, through_cameras, weighted_sample
from ..core.visibility.view_samples import ViewSamples, sample_views
from ..errors import DrawlessError
from ..model.level import Level
from ..settings import Settings

REGION_EYES = 6
STRAY = 0.1  # how far the camera moves, as a share of the median distance of the level's triangles


def expected_views(level: Level, seen: ViewSamples | None) -> Frusta:
    """The frusta that batches are divided for. With no viewpoint and no region, the camera may be anywhere."""
    if level.visibility:
        return panorama(level.visibility.space.random_eyes(VIEWS, seed=0))
    if level.region and level.region.is_cameras:
        return through_cameras(level.region.sample_views(VIEWS, seed=0))
    places = weighted_sample(level.boxes, level.triangle_counts).mean(axis=1)
    if not seen:
        return panorama(places)
    eyes = seen.eyes
    return panorama(eyes, 0 if level.region else STRAY * np.median(np.linalg.norm(places - eyes[0], axis=1)))


def look_around(level: Level, settings: Settings) -> ViewSamples | None:
    """What is seen from the viewpoint, and from places all over the walk or the camera's region. None without those."""
    eyes = np.empty((0, 3)) if level.viewpoint is None else level.viewpoint[None]
    if level.visibility:
        eyes = np.concatenate([eyes, level.visibility.space.random_eyes(REGION_EYES - len(eyes), seed=0)])
    elif level.region:
        eyes = np.concatenate([eyes, level.region.eyes(REGION_EYES - len(eyes))])
    if len(eyes):
        return sample_views(level.world, level.by_surface(lambda surface: surface.has_back), ~level.blended, eyes)
    if settings.sort == "exact":
        raise DrawlessError("An exact sort needs a viewpoint. Give one, or name a camera, or add one to the scene.")
    return None
