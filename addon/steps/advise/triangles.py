"""Advises on fewer triangles in view. Each estimate is the share of the worst view that the change would leave."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import rows, run_starts
from ...core.batching.metrics import depth_keys
from ...core.visibility.detail_choice import distances
from ...core.visibility.frusta import LENS
from ...core.visibility.raster import cube_coordinates
from ...core.visibility.view_samples import ViewSamples
from ...model.advice import advice
from ...model.occluders import hiding, kept_hiding
from ...model.report import Advice
from ...model.scene import Scene
from ...model.stages import Measured, ViewCosts
from ...settings import Settings

FIGURE = "triangles_in_view"
HIGHEST_EYE = 4.0  # metres above its floor; a higher viewpoint is no player's
# These were fitted to public game levels, indoors and outdoors.
LEAST_SEEN, SET_GROWTH = 0.1, 3.0  # the mean view cell's set, against what one eye sees
OPEN_GROWTH = 2.5  # the same, against what has no wall in front of its top
TRIANGLES_PER_PIXEL, FALL = 6, 1 / 3  # of a mesh's width; a denser mesh keeps this power of the ratio


def fewer_triangles(level: Measured, worst: ViewCosts, seen: ViewSamples | None,
                    settings: Settings) -> Iterator[Advice]:
    report = level.report
    if not worst.triangles.any():
        return
    if settings.target.has_runtime and not (settings.walks or level.scene.region):
        if seen and (share := _left_by_walls(level.scene, worst, seen)) is not None:
            yield advice(report, "Walk from the viewpoint", {"walk_start": seen.eyes[0].round(2).tolist()}, FIGURE,
                         share * report["after"]["triangles_in_view"],
                         "That is judged from this one place. The export takes longer.")
        else:
            yield advice(report, "Name the player's start", {}, FIGURE, None,
                         "With walk-from, only what can be seen from each place is drawn. That gains most indoors.")
    if settings.target.switches_lods and not settings.lods:
        yield advice(report, "Add LODs", {"lods": True}, FIGURE,
                     _left_by_lods(level.scene, worst, settings) * report["after"]["triangles_in_view"],
                     "The files grow by their indices.")


def _left_by_walls(scene: Scene, worst: ViewCosts, seen: ViewSamples) -> float | None:
    """Estimates the share of triangles that a walk would leave, from the objects visible around the viewpoint.

    Returns None if the viewpoint has no floor below it.
    """
    fragments = seen.from_first_eye()
    order = depth_keys(fragments.pixels, fragments.depths).argsort()
    nearest = fragments.only(order[run_starts(fragments.pixels.take(order))[:-1]])
    below = seen.pixels_per_eye - seen.size**2 // 2 + seen.size // 2
    if not (nearest.depths[nearest.pixels == below] <= HIGHEST_EYE).any():
        return None
    shown = np.bincount(scene.world.owners.take(nearest.triangles), minlength=len(scene.boxes)) > 0
    by_objects = LEAST_SEEN + SET_GROWTH * np.average(shown.take(worst.placements), weights=worst.triangles)

    # What is too far to own a pixel, or lies behind leaves, is drawn all the same unless a wall is in front of it.
    walls, depths = fragments.only((hiding(scene) | kept_hiding(scene)).take(fragments.triangles)), np.full(
        seen.pixels_per_eye, np.inf)
    np.fmin.at(depths, walls.pixels, walls.depths)
    boxes = rows(scene.boxes, worst.placements)
    faces, x, y, far = cube_coordinates(np.column_stack([boxes.mean(axis=1)[:, :2], boxes[:, 1, 2]]) - seen.eyes[0])
    x, y = (((values + 1) * (seen.size / 2)).astype(int).clip(0, seen.size - 1) for values in (x, y))
    is_open = depths.take((faces * seen.size + y) * seen.size + x) >= far
    return float(max(by_objects, OPEN_GROWTH * np.average(is_open, weights=worst.triangles)))


def _left_by_lods(scene: Scene, worst: ViewCosts, settings: Settings) -> float:
    widths = np.linalg.norm(np.ptp(rows(scene.boxes, worst.placements), axis=1), axis=1)
    allowed = LENS.pixel * distances(worst.boxes, worst.eye) * settings.lod_error
    enough = TRIANGLES_PER_PIXEL * widths / np.maximum(allowed, 1e-9)
    shares = np.minimum(enough / scene.triangle_counts.take(worst.placements), 1) ** FALL
    return float(np.average(shares, weights=worst.triangles))
