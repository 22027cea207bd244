"""Advises on fewer triangles in view, from the share of the worst view that a change would leave.

It promises only a bound, since both changes also cut meshes into parts that are culled, which may gain any amount.
"""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import rows, scattered
from ...core.lod.forecast import chances_to_stay
from ...core.visibility.detail_choice import distances
from ...core.visibility.frusta import LENS
from ...core.visibility.view_samples import ViewSamples
from ...model.advice import LEAST_GAINS, advice
from ...model.report import Advice
from ...model.scene import Scene
from ...model.stages import Measured, ViewCosts
from ...settings import Settings
from .walls import left_by_walls

FIGURE = "triangles_in_view"
SAMPLES = 2048
# These were fitted to public game levels, indoors and outdoors.
WORST_POWER = 0.5  # the true share is at most this power of the estimated one
CUT_TRIANGLES, PART_DISTANCE = 2048, 0.7  # a larger mesh is cut into parts, which begin at this share of the distance
FEWEST_TRIANGLES = 12  # of a level of detail


def fewer_triangles(level: Measured, worst: ViewCosts, seen: ViewSamples | None,
                    settings: Settings) -> Iterator[Advice]:
    report, now = level.report, level.report["after"]["triangles_in_view"]
    if now < LEAST_GAINS[FIGURE] or not worst.triangles.any():
        return
    if seen and settings.target.has_runtime and not (settings.walks or level.scene.region):
        yield advice(report, "Walk from the viewpoint", {"walk_start": seen.eyes[0].round(2).tolist()}, FIGURE,
                     (0, now * left_by_walls(level.scene, worst, seen) ** WORST_POWER),
                     "The export takes longer.")
    if settings.target.switches_lods and not settings.lods:
        yield advice(report, "Add LODs", {"lods": True}, FIGURE,
                     (0, now * _left_by_lods(level.scene, worst, settings) ** WORST_POWER),
                     "The files grow by their indices.")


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
