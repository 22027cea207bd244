"""Chooses the few places from which reflections are baked, each with the box of its room."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array, unit
from .rays import FAR, Rays, is_open

MOST_ROOMS = 16
MOST_CANDIDATES = 400
ELBOW_ROOM = 0.2  # metres around a panorama
LONG = 4  # times its width and its height: from the middle of a longer room, lamps near the ends blur into one
LEAST_SHARE = 0.01  # of the candidates: a smaller nook takes the reflection of the nearest room
FAN = [(a, b) for a in (-0.35, 0.02, 0.35) for b in (-0.35, 0.02, 0.35)]
# For each side of a box and each axis, nine rays around that direction.
FANS = unit(np.array([np.roll([side, a, b], axis) for side in (-1, 1) for axis in range(3) for a, b in FAN]))


class Room(NamedTuple):
    lookouts: Array  # (n, 3) the place of its panorama, and in a long room others from which to find its lamps
    box: Array


def choose_rooms(eyes: Array, bounds: Array, rays: Rays, things: Rays) -> list[Room]:
    """Covers the eyes greedily with rooms. Returns the smallest first, since a point belongs to the first around it.

    `rays` meet the walls. A panorama also keeps clear of `things`, which move.
    """
    eyes = eyes[np.random.default_rng(0).permutation(len(eyes))[:MOST_CANDIDATES]]
    eyes = eyes[np.array([_is_free(eye, rays, things) for eye in eyes.tolist()], bool)]
    if not len(eyes):
        return []
    boxes = np.array([_box_around(eye, bounds, rays) for eye in eyes])
    holds = ((eyes >= boxes[:, :1]) & (eyes <= boxes[:, 1:])).all(axis=2)
    holds &= holds.T  # both ways, so that the view through a doorway does not join two rooms
    left, rooms = np.ones(len(eyes), bool), list[Room]()
    while len(rooms) < MOST_ROOMS and (gains := (holds & left).sum(axis=1) * left).max() > LEAST_SHARE * len(eyes):
        members = holds[gains.argmax()]
        box = np.median(boxes[members], axis=0)
        near = eyes[members]
        middle = np.array([box[:, 0].mean(), np.median(near[:, 1]), box[:, 2].mean()]).clip(near.min(0), near.max(0))
        centre = near[np.linalg.norm(near - middle, axis=1).argmin()]
        if _is_free(middle.tolist(), rays, things) and not rays.cast(
                centre.tolist(), (middle - centre).tolist(), math.dist(centre, middle)):
            centre = middle
        box = np.array([np.minimum(box[0], centre - 0.05), np.maximum(box[1], centre + 0.05)])
        rooms.append(Room(np.array([centre, *(end for end in _ends(centre, box) if _is_free(end, rays, things))]), box))
        left &= ~(members | ((eyes >= box[0]) & (eyes <= box[1])).all(axis=1))
    return sorted(rooms, key=lambda room: np.ptp(room.box, axis=0).prod())


def _ends(centre: Array, box: Array) -> list[list[float]]:
    """Returns a place towards each end of a long room, or none."""
    sides = box[1] - box[0]
    if sides.max() < LONG * np.median(sides):
        return []
    return [np.where(sides == sides.max(), box[0] + sides * share, centre).tolist() for share in (1 / 6, 5 / 6)]


def _is_free(eye: list[float], *solids: Rays) -> bool:
    return all(rays.is_clear(eye, ELBOW_ROOM) and is_open(rays, eye) for rays in solids)


def _box_around(eye: Array, bounds: Array, rays: Rays) -> Array:
    """Returns the box of the room around an eye.

    Each side lies at the median reach of a fan of rays, which neither furniture nor a doorway changes.
    A ray that ends on a floor or a side wall would go further, so the fan's straight ray counts in its place.
    """
    hits = [rays.cast(eye.tolist(), way, FAR) for way in FANS.tolist()]
    axes = np.tile(np.arange(3).repeat(len(FAN)), 2)
    reaches = np.array([hit[2] if hit else FAR for hit in hits]) * np.abs(FANS[np.arange(len(FANS)), axes])
    is_grazing = np.array([hit is not None and abs(hit[1][axis]) < 0.5 for hit, axis in zip(hits, axes.tolist())])
    reaches = reaches.reshape(2, 3, -1)
    reaches = np.where(is_grazing.reshape(reaches.shape), reaches[..., len(FAN) // 2, None], reaches)
    return np.asarray((eye + np.median(reaches, axis=2) * [[-1], [1]]).clip(*bounds))
