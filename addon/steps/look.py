"""Look: sample what the camera sees. Dividing, sorting and measuring all take that sample."""

import numpy as np

from ..core.visibility.frusta import VIEWS, Frusta, panorama, through_cameras, weighted_sample
from ..core.visibility.view_samples import ViewSamples, sample_views
from ..errors import DrawlessError
from ..model.stages import Planned
from ..settings import Settings

REGION_EYES = 6
STRAY = 0.1  # how far the camera moves, as a share of the median distance of the level's triangles


def expected_views(level: Planned, seen: ViewSamples | None) -> Frusta:
    """Returns the frusta to divide batches for. With no viewpoint and no region, the camera may be anywhere."""
    scene, sets = level.scene, level.survey.visibility
    if sets:
        return panorama(sets.space.random_eyes(VIEWS, seed=0))
    if scene.region and scene.region.is_cameras:
        return through_cameras(scene.region.sample_views(VIEWS, seed=0))
    places = weighted_sample(scene.boxes, scene.triangle_counts).mean(axis=1)
    if not seen:
        return panorama(places)
    eyes = seen.eyes
    return panorama(eyes, 0 if scene.region else STRAY * np.median(np.linalg.norm(places - eyes[0], axis=1)))


def look_around(level: Planned, settings: Settings) -> ViewSamples | None:
    """Samples what is seen from the viewpoint and from across the walk or region. Returns None without any eye."""
    scene, sets = level.scene, level.survey.visibility
    eyes = np.empty((0, 3)) if scene.viewpoint is None else scene.viewpoint[None]
    if sets:
        eyes = np.concatenate([eyes, sets.space.random_eyes(REGION_EYES - len(eyes), seed=0)])
    elif scene.region:
        eyes = np.concatenate([eyes, scene.region.eyes(REGION_EYES - len(eyes))])
    if len(eyes):
        return sample_views(scene.world, scene.by_surface(lambda surface: surface.has_back), ~scene.blended, eyes)
    if settings.sort == "exact":
        raise DrawlessError("An exact sort needs a viewpoint. Give one, or name a camera, or add one to the scene.")
    return None
