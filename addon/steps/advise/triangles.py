"""Advises on fewer triangles in view, from the share of the worst view that a change would leave.

It promises only a bound, since both changes also cut meshes into parts that are culled, which may gain any amount.
"""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import rows, run_starts, scattered
from ...core.batching.metrics import depth_keys
from ...core.lod.forecast import chances_to_stay
from ...core.visibility.detail_choice import distances
from ...core.visibility.frusta import LENS
from ...core.visibility.raster import cube_coordinates
from ...core.visibility.view_samples import ViewSamples
from ...model.advice import LEAST_GAINS, advice
from ...model.occluders import hiding, kept_hiding
from ...model.report import Advice
from ...model.scene import Scene
from ...model.stages import Measured, ViewCosts
from ...settings import Settings

FIGURE = "triangles_in_view"
HIGHEST_EYE = 4.0  # metres above its floor; a higher viewpoint is no player's
SAMPLES = 2048
# These were fitted to public game levels, indoors and outdoors.
WORST_POWER = 0.5  # the true share is at most this power of the estimated one
LEAST_SEEN, SET_GROWTH = 0.1, 3.0  # the mean view cell's set, against what one eye sees
OPEN_GROWTH = 2.5  # the same, against what has no wall in front of its top
CUT_TRIANGLES, PART_DISTANCE = 2048, 0.7  # a larger mesh is cut into parts, which begin at this share of the distance
FEWEST_TRIANGLES = 12  # of a level of detail


def fewer_triangles(level: Measured, worst: ViewCosts, seen: ViewSamples | None,
                    settings: Settings) -> Iterator[Advice]:
    report, now = level.report, level.report["after"]["triangles_in_view"]
    if now < LEAST_GAINS[FIGURE] or not worst.triangles.any():
        return
    if seen and settings.target.has_runtime and not (settings.walks or level.scene.region):
        yield advice(report, "Walk from the viewpoint", {"walk_start": seen.eyes[0].round(2).tolist()}, FIGURE,
                     (0, now * _left_by_walls(level.scene, worst, seen) ** WORST_POWER),
                     "That is judged from this one place. The export takes longer.")
    if settings.target.switches_lods and not settings.lods:
        yield advice(report, "Add LODs", {"lods": True}, FIGURE,
                     (0, now * _left_by_lods(level.scene, worst, settings) ** WORST_POWER),
                     "The files grow by their indices.")


def _left_by_walls(scene: Scene, worst: ViewCosts, seen: ViewSamples) -> float:
    """Estimates the share of triangles that a walk would leave, from the objects visible around the viewpoint.

    Returns 1 if the viewpoint has no floor below it.
    """
    fragments = seen.from_first_eye()
    order = depth_keys(fragments.pixels, fragments.depths).argsort()
    nearest = fragments.only(order[run_starts(fragments.pixels.take(order))[:-1]])
    below = seen.pixels_per_eye - seen.size**2 // 2 + seen.size // 2
    if not (nearest.depths[nearest.pixels == below] <= HIGHEST_EYE).any():
        return 1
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
    """Estimates the share of triangles that LODs would leave, from a sample of the corners in the worst view."""
    shapes, sums = scene.shapes, worst.triangles.cumsum()
    placements = worst.placements.take(sums.searchsorted((np.arange(SAMPLES) + 0.5) / SAMPLES * sums[-1]))
    counts, matrices = scene.triangle_counts.take(placements), rows(scene.placements.matrices, placements)
    vertices = shapes.geometry.triangles.ravel().take(3 * shapes.triangle_starts.take(
        scene.placements.shapes.take(placements)) + (scattered(SAMPLES) * 3 * counts).astype(int))
    points = (matrices[:, :3, :3] @ rows(shapes.geometry.positions, vertices)[..., None])[..., 0] + matrices[:, :3, 3]
    boxes, is_cut = rows(scene.boxes, placements), scene.merging.take(placements) & (counts > CUT_TRIANGLES)
    allowed = LENS.pixel * settings.lod_error * np.maximum(
        distances(boxes, worst.eye), PART_DISTANCE * np.linalg.norm(points - worst.eye, axis=1) * is_cut)
    chances = chances_to_stay(shapes.geometry, shapes.vertex_starts, vertices,
                              allowed / np.linalg.norm(matrices[:, :3, :3], axis=1).max(axis=1).clip(1e-12))
    shows = np.linalg.norm(np.ptp(boxes, axis=1), axis=1) > allowed
    return float(np.mean(np.maximum(chances, FEWEST_TRIANGLES / counts).clip(max=1) * shows))
