"""Simplifies by moving points onto their neighbours, so that what remains uses the full mesh's vertices.

Each pass moves points that share no triangle, which keeps the triangles even. Quadrics choose the neighbour, and the
move is made only if its measured error is within the limit. Open borders stay, and a point on a side of its mesh's box
stays on that side: other meshes meet it there.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, run_starts
from ..compiled import compiled
from .constraints import Constraints
from .deviation import NORMAL, TORN, Samples, error_of, hand_over, position, samples_of, thin
from .faces import FACE, Record, Vector, cross, inner, minus, normalized, vector_at
from .quadrics import mean_square, quadrics_of
from .surfaces import Surfaces

PASSES = 12  # for each limit. The last are quick, and take 2% more from flat-shaded houses
TRIES = 2  # neighbours that are measured for a point in a pass
QUADRIC_SHARE = 0.5  # of a quadric's distance counts, since its endless planes overrate harmless moves
RETRY_SHARE = 0.7  # a point is tried again at this share of its last error, once a neighbour has moved
LARGEST_FAN = 32  # the work grows with the square
MOST_NORMALS = 32  # that are tried at one seam vertex
LEAST_COSINE = 0.05  # of the angle by which a triangle may turn
AREA_CHANGE = 0.03  # the most for a fan, in a mesh of thin things

# `corners` is the first of a point's corners, and a triangle's `nexts` go on from each. Such a list ends with -1.
POINT = np.dtype([("quadric", "f8", 10), ("corners", "i4"), ("mesh", "i4"), ("sides", "u1"), ("is_locked", "?")],
                 align=True)
# The two `runs` are those of its seam vertex and of its patch vertex, each as a first vertex and a count.
VERTEX = np.dtype([("point", "i4"), ("chart", "i4"), ("runs", "i4", (2, 2)), ("uv", "f4", 2)])
TRIANGLE = np.dtype([("vertices", "i4", 3), ("nexts", "i4", 3), ("first_chart", "i4"), ("loosening", "f4")])


class Collapser:
    def __init__(self, surfaces: Surfaces, constraints: Constraints, keeps_area: bool = False) -> None:
        """With `keeps_area`, no move may change the area of a fan much, so thin things stay as wide as they are."""
        points, vertices, triangles = (np.empty(len(each), kind) for each, kind in (
            (surfaces.meshes, POINT), (surfaces.points, VERTEX), (surfaces.triangles, TRIANGLE)))
        points["quadric"], points["corners"], points["mesh"] = quadrics_of(surfaces).T, -1, surfaces.meshes
        points["sides"], points["is_locked"] = surfaces.sides, constraints.is_locked
        vertices["point"], vertices["chart"], vertices["uv"] = surfaces.points, surfaces.charts, surfaces.uvs.T
        for number, kinds in enumerate((surfaces.seams, surfaces.patches)):
            starts = run_starts(kinds)
            vertices["runs"][:, number] = np.c_[starts.take(kinds), np.diff(starts).take(kinds)]
        triangles["vertices"], triangles["loosening"] = surfaces.triangles, constraints.loosening
        triangles["first_chart"] = surfaces.charts.take(surfaces.triangles[:, 0])
        corners = surfaces.points.take(surfaces.triangles)
        self.triangles, self.is_live = triangles["vertices"], np.ascontiguousarray(
            (corners != corners[:, (1, 2, 0)]).all(axis=1))
        self.errors = np.zeros(len(surfaces.sizes))  # of each mesh
        self._mesh = Mesh(points, vertices, triangles, self.is_live, np.zeros(len(points)), self.errors)
        self._samples, self._keeps_area = samples_of(surfaces, np.flatnonzero(self.is_live)), keeps_area
        _link(self._mesh)

    def collapse(self, limit: float) -> None:
        for _ in range(PASSES):
            if not _pass(self._mesh, self._samples, limit, self._keeps_area, np.zeros(len(self._mesh.points), bool),
                         np.empty(2 * LARGEST_FAN, FACE), np.empty((LARGEST_FAN, 2))):
                break
        thin(self._samples, limit)


class Mesh(NamedTuple):
    points: Array
    vertices: Array
    triangles: Array
    is_live: Array  # by triangle
    needs: Array  # by point: the limit below which it is known not to move
    errors: Array  # by mesh


@compiled
def _link(mesh: Mesh) -> None:
    for corner in range(3 * len(mesh.triangles)):
        triangle = mesh.triangles[corner // 3]
        point = mesh.points[mesh.vertices[triangle.vertices[corner % 3]].point]
        triangle.nexts[corner % 3], point.corners = point.corners, corner


@compiled
def _pass(mesh: Mesh, samples: Samples, limit: float, keeps_area: bool, has_changed: Array, faces: Array,
          guesses: Array) -> bool:
    """Tries each point once, unless its fan has changed in this pass. Returns whether any moved."""
    points, vertices, triangles, is_live, needs, errors = mesh
    values, has_moved = samples.values, False
    for number in range(len(points)):
        if needs[number] > limit or has_changed[number]:
            continue
        point, needs[number] = points[number], np.inf
        count = 0 if point.is_locked else _gather(point, triangles, is_live, faces)
        if not count:
            continue
        old = faces[:count]
        needs[number] = _guess(point, points, vertices, values, old, limit, guesses)
        tries = 0
        for _ in range(count):
            edge = _likeliest(guesses, count)
            if edge < 0 or tries == TRIES:
                break
            target = vertices[old[edge].vertices[1]].point
            left = _plan(vertices, triangles, values, old, target, limit, keeps_area, faces[LARGEST_FAN:])
            if not left:
                continue
            new, tries = faces[LARGEST_FAN:LARGEST_FAN + left], tries + 1
            error = max(error_of(samples, old, new, limit), guesses[edge, 0])
            if error > limit:
                needs[number] = min(needs[number], error)
                continue
            hand_over(samples, old, new)
            _move(point, points[target], triangles, is_live, old, new)
            for face in old:
                for corner in (1, 2):
                    other = vertices[face.vertices[corner]].point
                    if not has_changed[other]:
                        needs[other] = needs[other] * RETRY_SHARE if needs[other] < np.inf else 0
                    has_changed[other] = True
            needs[number], errors[point.mesh], has_moved = np.inf, max(errors[point.mesh], error), True
            break
    return has_moved


@compiled
def _gather(point: Record, triangles: Array, is_live: Array, faces: Array) -> int:
    """Writes a point's fan to the first faces. Returns how many they are, or 0 if they are too many."""
    corner, count = point.corners, 0
    while corner >= 0:
        triangle = triangles[corner // 3]
        if is_live[corner // 3]:
            if count == LARGEST_FAN:
                return 0
            face, count = faces[count], count + 1
            face.corner, face.first_chart = corner, triangle.first_chart
            for step in range(3):
                face.vertices[step] = triangle.vertices[(corner + step) % 3]
        corner = triangle.nexts[corner % 3]
    return count


@compiled
def _guess(point: Record, points: Array, vertices: Array, values: Array, old: Array, limit: float,
           guesses: Array) -> float:
    """Writes the likely error and the rank of a move along each first edge. Returns the least error above the limit."""
    above = np.inf
    for edge in range(len(old)):
        start, end = position(values, old[edge], 0), position(values, old[edge], 1)
        guess = QUADRIC_SHARE * mean_square(point.quadric, end) ** 0.5
        if point.sides & ~points[vertices[old[edge].vertices[1]].point].sides:
            guess = np.inf
        guesses[edge, 0], guesses[edge, 1] = guess, np.inf
        if guess <= limit:  # on a plane, short edges come first
            guesses[edge, 1] = guess**2 + 1e-3 * inner(minus(end, start), minus(end, start))
        else:
            above = min(above, guess)
    return above


@compiled
def _likeliest(guesses: Array, count: int) -> int:
    """Strikes out the edge of the lowest rank and returns it, or -1 if none is left."""
    found, least = -1, np.inf
    for edge in range(count):
        found, least = edge if guesses[edge, 1] < least else found, min(guesses[edge, 1], least)
    guesses[found, 1] = np.inf
    return found


@compiled
def _plan(vertices: Array, triangles: Array, values: Array, old: Array, target: int, limit: float, keeps_area: bool,
          new: Array) -> int:
    """Writes the faces that are left if a fan's middle moves to a point. Returns their count, or 0 if it may not."""
    count, old_area, new_area = 0, 0.0, 0.0
    for face in old:
        a, b, c = position(values, face, 0), position(values, face, 1), position(values, face, 2)
        before = cross(minus(b, a), minus(c, a))
        old_area += inner(before, before) ** 0.5
        if target == vertices[face.vertices[1]].point or target == vertices[face.vertices[2]].point:
            continue
        first, choices = _choices(vertices, old, face, target, triangles[face.corner // 3].loosening <= limit)
        apex = vector_at(values, first, 0)
        after = cross(minus(b, apex), minus(c, apex))
        if not choices or (inner(normalized(after), normalized(before)) < LEAST_COSINE and inner(before, before) > 0):
            return 0
        moved, count, new_area = new[count], count + 1, new_area + inner(after, after) ** 0.5
        moved.corner, moved.first_chart = face.corner, face.first_chart
        moved.vertices[0] = _best_vertex(vertices, values, face.vertices[0], first, choices, normalized(after))
        moved.chart = vertices[moved.vertices[0]].chart
        for corner in (1, 2):
            moved.vertices[corner] = face.vertices[corner]
            moved.chart = moved.chart if vertices[face.vertices[corner]].chart == moved.chart else TORN
    return 0 if keeps_area and abs(new_area - old_area) > AREA_CHANGE * old_area else count


@compiled
def _choices(vertices: Array, old: Array, face: Record, target: int, is_loose: bool) -> tuple[int, int]:
    """Returns the first and the count of the target's vertices that a face's first corner may take.

    A vertex becomes one like that which it shares a vanishing triangle with. With none, its chart would tear.
    """
    kind = int(is_loose)
    for other in old:
        source = vertices[other.vertices[0]]
        if source.runs[kind, 0] == vertices[face.vertices[0]].runs[kind, 0]:
            for corner in (1, 2):
                end = vertices[other.vertices[corner]]
                if end.point == target and (is_loose or end.chart == source.chart):
                    return end.runs[kind, 0], end.runs[kind, 1]
    return 0, 0


@compiled
def _best_vertex(vertices: Array, values: Array, vertex: int, first: int, count: int, facing: Vector) -> int:
    """Returns the one of these vertices whose normal and UV suit best in place of another, on a face with a normal."""
    own = vector_at(values, vertex, NORMAL)
    found, least = first, np.inf
    wanted = own[0] + facing[0] / 2, own[1] + facing[1] / 2, own[2] + facing[2] / 2
    for other in range(first, first + min(count, MOST_NORMALS)):
        miss, uv = minus(vector_at(values, other, NORMAL), wanted), vertices[other].uv
        slide = ((uv[0] - vertices[vertex].uv[0]) ** 2 + (uv[1] - vertices[vertex].uv[1]) ** 2) ** 0.5
        cost = inner(miss, miss) + min(slide, 0.25)
        found, least = other if cost < least else found, min(cost, least)
    return found


@compiled
def _move(point: Record, target: Record, triangles: Array, is_live: Array, old: Array, new: Array) -> None:
    for face in old:
        is_live[face.corner // 3] = False
    for face in new:
        triangle, is_live[face.corner // 3] = triangles[face.corner // 3], True
        triangle.vertices[face.corner % 3] = face.vertices[0]
        triangle.nexts[face.corner % 3], target.corners = target.corners, face.corner
    point.corners = -1
    for term in range(len(point.quadric)):
        target.quadric[term] += point.quadric[term]
