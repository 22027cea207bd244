"""Foretells what share of a view's triangles a walk would leave, without walking."""

import numpy as np

from ...core.arrays import Array, rows, run_bounds, run_starts
from ...core.batching.metrics import depth_keys
from ...core.visibility.frusta import weighted_sample
from ...core.visibility.raster import cube_coordinates
from ...core.visibility.view_samples import ViewSamples
from ...model.occluders import hiding, kept_hiding
from ...model.scene import Scene
from ...model.stages import ViewCosts

HIGHEST_EYE = 4.0  # metres above its floor; a higher viewpoint is no player's
CUT_HEIGHT, HUGE = 0.7, 0.1  # shares of a costly object's height, and of the level's area
NARROWEST_WALL = 1.5  # metres. The player looks past a trunk or a post by taking a step
# These were fitted to public game levels, indoors and outdoors.
LEAST_SEEN, SET_GROWTH = 0.1, 3.0  # the mean view cell's set, against what one eye sees
OPEN_GROWTH = 2.5  # the same, against what has no wall in front of its top


def left_by_walls(scene: Scene, worst: ViewCosts, seen: ViewSamples) -> float:
    """Walls must hide things from the viewpoint, and stand all over the level: a village in a forest is not enough."""
    walls = hiding(scene) | kept_hiding(scene)
    near = _left_around_eye(scene, walls, worst, seen)
    return max(near, _left_anywhere(scene, walls, seen.eyes[0])) if near < 1 else 1


def _left_around_eye(scene: Scene, walls: Array, worst: ViewCosts, seen: ViewSamples) -> float:
    """Judges by the objects that are visible around the viewpoint. Returns 1 if that has no floor below it."""
    fragments = seen.from_first_eye()
    order = depth_keys(fragments.pixels, fragments.depths).argsort()
    nearest = fragments.only(order[run_starts(fragments.pixels.take(order))[:-1]])
    below = seen.pixels_per_eye - seen.size**2 // 2 + seen.size // 2
    if not (nearest.depths[nearest.pixels == below] <= HIGHEST_EYE).any():
        return 1
    shown = np.bincount(scene.world.owners.take(nearest.triangles), minlength=len(scene.boxes)) > 0
    by_objects = LEAST_SEEN + SET_GROWTH * np.average(shown.take(worst.placements), weights=worst.triangles)

    # What is too far to own a pixel, or lies behind leaves, is drawn all the same unless a wall is in front of it.
    hits, depths = fragments.only(walls.take(fragments.triangles)), np.full(seen.pixels_per_eye, np.inf)
    np.fmin.at(depths, hits.pixels, hits.depths)
    boxes = rows(scene.boxes, worst.placements)
    faces, x, y, far = cube_coordinates(np.column_stack([boxes.mean(axis=1)[:, :2], boxes[:, 1, 2]]) - seen.eyes[0])
    x, y = (((values + 1) * (seen.size / 2)).astype(int).clip(0, seen.size - 1) for values in (x, y))
    is_open = depths.take((faces * seen.size + y) * seen.size + x) >= far
    return float(max(by_objects, OPEN_GROWTH * np.average(is_open, weights=worst.triangles)))


def _left_anywhere(scene: Scene, walls: Array, eye: Array) -> float:
    """Judges by the floor plan. Among walls of a length L in an area A, a line of sight is pi A / L long on average."""
    costly, sizes = weighted_sample(scene.boxes, scene.triangle_counts), np.ptp(scene.boxes, axis=1)
    area = np.ptp(costly[..., :2].reshape(-1, 2), axis=0).prod()
    # A wall must be about as tall as what it is to hide. The ground, or a level in one piece, is cut at the eye.
    heights = np.where(sizes[:, :2].prod(axis=1) > HUGE * area, eye[2],
                       scene.boxes[:, 0, 2] + CUT_HEIGHT * np.median(np.ptp(costly[..., 2], axis=1)))
    sight = np.pi * area / max(_wall_length(scene, walls, heights), 1e-9)
    return float(min(2 * np.pi * sight**2 / max(area, 1e-9), 1))


def _wall_length(scene: Scene, walls: Array, heights: Array) -> float:
    """Cuts each placement at its height, and adds up the outlines that are wide, and no mere scatter of twigs."""
    world = scene.world
    is_above = (world.positions[:, 2] > heights.repeat(np.diff(world.vertex_starts))).take(world.triangles)
    crosses = is_above != np.roll(is_above, -1, axis=1)
    triangles, edges = np.nonzero(crosses & walls[:, None])  # two edges of each triangle that is cut
    if not len(triangles):
        return 0
    starts, ends = (rows(world.positions, world.triangles[triangles, (edges + step) % 3]) for step in (0, 1))
    owners = world.owners.take(triangles)
    points = starts + (ends - starts) * ((heights.take(owners) - starts[:, 2]) / (ends[:, 2] - starts[:, 2]))[:, None]
    runs = run_starts(owners)
    widths = np.linalg.norm(np.subtract(*run_bounds(points, runs)), axis=1)
    lengths = np.add.reduceat(np.linalg.norm(points[::2] - points[1::2], axis=1), runs[:-1] // 2)
    is_wall = (widths * scene.metres_per_unit > NARROWEST_WALL) & (lengths > 0.9 * widths)
    return float((lengths * is_wall * np.bincount(scene.originals).take(owners[runs[:-1]])).sum())
