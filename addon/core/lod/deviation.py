"""Measures how far a simplified surface is from the full one, as a length that includes what shading shows.

The full surface is sampled at every seam vertex and at the middle of every triangle. Each sample stays with its
nearest simplified triangle, so errors do not add up unseen. A sample's error is the largest of its distance, how far
its texture slides, and how differently it moves. A wrong normal, colour or chart counts as the width of the patch
that has it, or as less if the difference is faint. So does a patch that may have sunk into another layer.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, rows, scattered
from ..compiled import compiled
from .faces import FACE, Record, Vector, between, inner, minus, nearest, normalized, set_frame, vector_at
from .motion import motion_square
from .surfaces import Surfaces

PLAIN_TURN = 0.7  # the change of a unit normal that shows plainly: about 40 degrees
JUMP = 4  # limits. UVs that differ by more are from another place, as where a chart wraps around and meets itself
SUNK = 4  # times its width, for such a patch: it has another colour, and many of them come together
HOPELESS = 1.5  # limits, at which measuring stops
NOISE = 1e-6  # of distances
MOST_SAMPLES = 6  # that a triangle carries on to the next limit
NORMAL, TINTS = 3, 6  # columns of the values
TORN = -1  # the chart of a triangle whose vertices are in several

# `next` is the next sample of its triangle, or -1. `host` is its place in the fan that was last measured.
SAMPLE = np.dtype([*((name, "i4") for name in ("next", "host", "chart")),
                   *((name, "f4") for name in ("area", "width", "clearance", "error", "luck"))])


class Samples(NamedTuple):
    """There is one for each vertex, and then one for each triangle's middle. Only those in a list count."""

    records: Array
    values: Array  # position, normal, tints, UVs as lengths, and motion. Two more rows at the end are scratch
    cuts: tuple[int, int]  # the columns at which the last two start
    firsts: Array  # of each triangle's list


def samples_of(surfaces: Surfaces, live: Array) -> Samples:
    """`live` are the numbers of the triangles that count."""
    columns = np.vstack([surfaces.positions.take(surfaces.points, axis=1), surfaces.shading, surfaces.uv_lengths,
                         surfaces.motions])
    count, triangles = len(surfaces.points), surfaces.triangles
    records = np.zeros(count + len(triangles), SAMPLE)
    records["chart"], records["luck"] = surfaces.charts.take(np.r_[:count, triangles[:, 0]]), scattered(len(records))
    records["clearance"] = np.r_[np.full(count, np.inf), surfaces.clearances + NOISE]
    values, uvs = np.zeros((len(records) + 2, len(columns)), np.float32), NORMAL + len(surfaces.shading)
    values[:count] = columns.T
    samples = Samples(records, values, (uvs, uvs + len(surfaces.uv_lengths)), np.full(len(triangles), -1, np.int32))
    vertices, users = rows(triangles, live).ravel(), np.full(count, -1)
    users[surfaces.seams.take(vertices)] = np.arange(len(vertices))
    users = users[users >= 0]
    _sample(samples, triangles, live, np.r_[count + live, vertices.take(users)], np.r_[live, live.take(users // 3)],
            np.empty(1, FACE))
    return samples


@compiled
def _sample(samples: Samples, triangles: Array, live: Array, counted: Array, hosts: Array, faces: Array) -> None:
    """Fills in the samples of the live triangles' middles, and puts the counted samples in their hosts' lists."""
    records, values, _, firsts = samples
    face = faces[0]
    for number in range(len(live)):
        for corner in range(3):
            face.vertices[corner] = triangles[live[number], corner]
        _place(face, values)
        _interpolate(values, face, 1 / 3, 1 / 3, counted[number])
        records[counted[number]].area, records[counted[number]].width = face.base * face.height / 2, _width(face)
    for number in range(len(counted)):
        records[counted[number]].next, firsts[hosts[number]] = firsts[hosts[number]], counted[number]


@compiled
def error_of(samples: Samples, old: Array, new: Array, limit: float) -> float:
    """Returns the error of making the old fan the new one. An error above the limit may be larger still."""
    records, values, cuts, firsts = samples
    error = 0.0
    for face in new:
        _place(face, values)
        face.wrong_area = 0
    for face in old:
        number = firsts[face.corner // 3]
        while number >= 0:
            sample, point, least = records[number], vector_at(values, number, 0), np.inf
            sample.host = 0
            for place in range(len(new)):
                square = nearest(new[place], point)[0] + (new[place].chart != sample.chart) * limit * limit
                sample.host, least = place if square < least else sample.host, min(square, least)
            host = new[sample.host]
            square, length, strength = _difference(values, cuts, number, host, host.chart != sample.chart, limit)
            strength = SUNK if square > sample.clearance**2 else strength
            host.wrong_area += sample.area * strength
            sample.error = max(length, sample.width * strength)
            error, number = max(error, sample.error, 2 * host.wrong_area / host.span), sample.next
            if error > HOPELESS * limit:
                return error
    return error if error > limit else max(error, _step(values, cuts, old, new, limit))


@compiled
def _step(values: Array, cuts: tuple[int, int], old: Array, new: Array, limit: float) -> float:
    """Returns how the middle of a new triangle, or that of a new edge, differs most from its chart in the old fan.

    Samples of the full surface cannot see a triangle that covers a hole, or that has grown between them.
    """
    error, row = 0.0, len(values) - 2
    for face in old:
        _place(face, values)
    for face in new:
        _interpolate(values, face, 1 / 3, 1 / 3, row)
        middle, apex = vector_at(values, row, 0), position(values, face, 0)
        left, right = between(apex, position(values, face, 1)), between(apex, position(values, face, 2))
        host, to_middle, to_left, to_right = 0, np.inf, np.inf, np.inf
        for place in range(len(old)):
            if old[place].first_chart == face.first_chart:
                square = nearest(old[place], middle)[0]
                host, to_middle = place if square < to_middle else host, min(square, to_middle)
                to_left = min(to_left, nearest(old[place], left)[0])
                to_right = min(to_right, nearest(old[place], right)[0])
        _, length, strength = _difference(values, cuts, row, old[host], face.chart == TORN, limit)
        width = _width(face) if face.chart == TORN else min(_width(face), _width(old[host]))
        error = max(error, length, width * strength, max(to_left, to_right) ** 0.5)
    return error


@compiled
def _difference(values: Array, cuts: tuple[int, int], row: int, face: Record, is_foreign: bool, limit: float) -> Vector:
    """Compares a row of the values with the nearest place in a face.

    Returns the squared distance, the largest difference that is a length, and from 0 to 1 how plainly shading differs.
    """
    square, second, third = nearest(face, vector_at(values, row, 0))
    found, tint, slip = len(values) - 1, 0.0, 0.0
    _interpolate(values, face, second, third, found)
    for column in range(TINTS, values.shape[1]):
        values[found, column] -= values[row, column]
        tint += values[found, column] ** 2 if column < cuts[0] else 0
        slip += values[found, column] ** 2 if cuts[0] <= column < cuts[1] else 0
    turn = minus(vector_at(values, found, NORMAL), vector_at(values, row, NORMAL))
    is_foreign = is_foreign or slip > (JUMP * limit) ** 2
    return (square, max(square, 0.0 if is_foreign else slip, motion_square(values, found, cuts[1])) ** 0.5,
            min(inner(turn, turn) ** 0.5 / PLAIN_TURN + tint**0.5 + is_foreign, 1.0))


@compiled
def _interpolate(values: Array, face: Record, second: float, third: float, row: int) -> None:
    """Writes to a row the values of a face, with these weights of its later corners."""
    a, b, c = face.vertices[0], face.vertices[1], face.vertices[2]
    for column in range(values.shape[1]):
        first = values[a, column]
        values[row, column] = first + (values[b, column] - first) * second + (values[c, column] - first) * third
    values[row, NORMAL], values[row, NORMAL + 1], values[row, NORMAL + 2] = normalized(vector_at(values, row, NORMAL))


@compiled
def position(values: Array, face: Record, corner: int) -> Vector:
    return vector_at(values, face.vertices[corner], 0)


@compiled
def _place(face: Record, values: Array) -> None:
    set_frame(face, position(values, face, 0), position(values, face, 1), position(values, face, 2))


@compiled
def _width(face: Record) -> float:
    return face.base * face.height / face.span


@compiled
def hand_over(samples: Samples, old: Array, new: Array) -> None:
    """Moves the samples of the old fan to the hosts that `error_of` has just found for them in the new."""
    records, _, _, firsts = samples
    for face in new:
        face.samples = -1
    for face in old:
        number, firsts[face.corner // 3] = firsts[face.corner // 3], -1
        while number >= 0:
            sample = records[number]
            host = new[sample.host]
            number, sample.next, host.samples = sample.next, host.samples, number
    for face in new:
        firsts[face.corner // 3] = face.samples


@compiled
def thin(samples: Samples, limit: float) -> None:
    """Leaves each triangle its most telling samples: the worst, the largest, and some by chance."""
    records, _, _, firsts = samples
    for triangle in range(len(firsts)):
        number, count, area, left = firsts[triangle], 0, 1e-30, 1e-30
        while number >= 0:
            number, count, area = records[number].next, count + 1, area + records[number].area
        if count <= MOST_SAMPLES:
            continue
        rest, firsts[triangle] = firsts[triangle], -1
        for _ in range(MOST_SAMPLES):
            number, before, best, before_best, most = rest, -1, rest, -1, -1.0
            while number >= 0:
                sample = records[number]
                worth = min(sample.error / limit, 1.0) + sample.area / area + sample.luck
                if worth > most:
                    best, before_best, most = number, before, worth
                before, number = number, sample.next
            if before_best < 0:
                rest = records[best].next
            else:
                records[before_best].next = records[best].next
            records[best].next, firsts[triangle], left = firsts[triangle], best, left + records[best].area
        number = firsts[triangle]
        while number >= 0:
            records[number].area *= min(area / left, count / MOST_SAMPLES)
            number = records[number].next
