"""Walk: find where the player's eye can get from the starts."""

from collections.abc import Generator
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, rows
from ..core.compiled import noting_compilation
from ..core.mesh.geometry import area_vectors
from ..core.visibility.beams import Sight
from ..core.visibility.eye_space import EyeSpace
from ..core.visibility.probing import shares_in_sight
from ..core.walking.enclosures import enclosure
from ..core.walking.flooding import Flood, Reach
from ..core.walking.heightfield import MOST_COLUMNS, Heightfield, Obstacles, TooLarge
from ..core.walking.moves import follow_moves
from ..core.walking.sweeping import swept
from ..core.walking.walker import Walker
from ..errors import DrawlessError
from ..model.occluders import hiding, kept_hiding, passable
from ..model.progress import Progress, labelled, within
from ..model.report import WalkEntry
from ..model.scene import Scene
from ..settings import Settings

FURTHEST = 1e7  # metres
HALF_DONE_AREA = 10_000  # square metres at which progress shows half, since the total is not known in advance
TILTED = (0.1, 0.97)  # the range of a normal's Z in which a face is neither upright nor level
FEW_LEAVES = 32  # triangles
HIGH_START, HALL, SMALLEST_OBJECT = 15, (40, 1000), 4  # in heights: signs of a level in inches or centimetres
SEVERAL = 8  # objects
PROBED_AREA, PROBE_STEP, PROBES = 8000, 1 / 8, 32  # in square heights; in heights
OPEN_SHARE = 0.4  # of the triangles. An eye that sees more is in the open, since a view cell sees more still

Start = tuple[str, Array]  # a name for messages, and a point


class Walk(NamedTuple):
    reach: Reach | None  # None if the walk was given up
    entry: WalkEntry  # for the report
    fault: str = ""  # why it was given up, unless the level lies open

    @property
    def space(self) -> EyeSpace | None:
        return self.reach.space.only(self.reach.is_walked) if self.reach else None


class _Ground(NamedTuple):
    """All that a walk reads of the scene."""

    obstacles: Obstacles
    triangles: Array  # of the world, whose points are the first of the obstacles'
    hides: Array  # a mask of them
    boxes: Array  # of the placements
    has_faces: Array  # masks of the placements
    merges: Array
    metres_per_unit: float


def walk(scene: Scene, settings: Settings) -> Generator[Progress, None, Walk | None]:
    """Returns None if the scene has no start. A walk that only a preset asked for is given up rather than refused."""
    starts = [*scene.starts, *(("({:g}, {:g}, {:g})".format(*point), point)
                               for point in np.reshape(settings.walk_start or (), (-1, 3)))]
    if not starts:
        return None
    yield 0.0, "Walking"
    walker = walker_of(scene, settings)
    ground = _Ground(_obstacles(scene, walker), scene.world.triangles, hiding(scene) | kept_hiding(scene), scene.boxes,
                     scene.triangle_counts > 0, scene.merging, scene.metres_per_unit)
    try:
        return (yield from Cache(settings.cache).generator(_walked)(
            ground, walker, starts, settings.target.has_runtime and not settings.remove_unseen))
    except DrawlessError as error:
        if not settings.find_start:
            raise
        return Walk(None, {"starts": [], "floor_area": 0}, str(error))


def _walked(ground: _Ground, walker: Walker, starts: list[Start], with_ledges: bool) -> Generator[Progress, None, Walk]:
    for name, point in starts:
        if not np.abs(point).max() < FURTHEST:
            raise DrawlessError(f"The start {name} is too far from the origin, or its place is not a number.")
    yield 0.0, noting_compilation("Walking", follow_moves)
    reaches, pending = list[Reach](), starts
    entry: WalkEntry = {"starts": [point.tolist() for _, point in starts], "floor_area": 0}
    while pending:  # starts that lie far apart are walked one group at a time, each on a grid of its own
        field = Heightfield(ground.obstacles, walker, pending[0][1])
        is_near = [np.abs(point - pending[0][1]).max() < MOST_COLUMNS * walker.side / 2 for _, point in pending]
        flood, is_whole = yield from _flood(ground, field, list(compress(pending, is_near)),
                                            may_stop=all(is_near) and not reaches and not walker.falls_anywhere)
        entry["floor_area"] = round(entry["floor_area"] + flood.floor_area() * ground.metres_per_unit**2, 1)
        if not is_whole:
            return Walk(None, entry)
        reaches.append(flood.reach(with_ledges))
        pending = [start for start, near in zip(pending, is_near) if not (near or _holds(reaches[-1].space, start[1]))]
    spaces, *others = zip(*reaches)
    return Walk(Reach(sum(spaces[1:], spaces[0]), *map(np.concatenate, others)), entry)


def walker_of(scene: Scene, settings: Settings) -> Walker:
    """Returns the walker in the scene's units. What is seen during a fall matters only if the rest is removed."""
    height, radius, step, jump = (metres / scene.metres_per_unit for metres in (
        settings.walk_height, settings.walk_radius, settings.walk_step, settings.walk_jump))
    return Walker(height, radius, step, jump, settings.walk_slope, settings.remove_unseen)


def _flood(ground: _Ground, field: Heightfield, starts: list[Start],
           may_stop: bool) -> Generator[Progress, None, tuple[Flood, bool]]:
    """Returns the flood, and whether it went to its end. A large one stops if there turns out to be nothing to hide."""
    try:
        spans = np.array([_start_span(ground, field, *start) for start in starts])
        flood = Flood(field)
        for _ in flood.spreading(spans):
            area = flood.area_so_far * ground.metres_per_unit**2
            yield (share := area / (area + HALF_DONE_AREA)), f"Walking: {area:,.0f} m² of floor"
            if may_stop and flood.area_so_far > PROBED_AREA * field.walker.height**2:
                may_stop = False
                yield share, (doing := noting_compilation("Looking for walls", Sight.sweep))
                if (yield from within(share, share, labelled(doing, _lies_open(ground, field, flood, spans)))):
                    return flood, False
    except TooLarge:
        raise DrawlessError(
            f"The walk is more than {MOST_COLUMNS * field.walker.side * ground.metres_per_unit:,.0f} m across, which "
            "is the limit. Close the level with opaque walls that merge, make the ground or the water around it "
            "smaller, or check the level's units.") from None
    return flood, True


def _lies_open(ground: _Ground, field: Heightfield, flood: Flood, starts: Array) -> Generator[float, None, bool]:
    """Whether the places so far, and the starts, have so much of the level in sight that no walk would pay."""
    height = field.walker.height
    eyes = np.vstack([flood.some_eyes(PROBES), np.column_stack([
        field.places(starts) * field.walker.side, field.base + field.floors.take(starts) + field.walker.headroom])])
    shares = yield from shares_in_sight(ground.obstacles.positions, ground.triangles, ground.hides, eyes,
                                        PROBE_STEP * height)
    return bool(np.median(shares[:PROBES]) > OPEN_SHARE
                and min(np.quantile(shares[:PROBES], 0.25), shares[PROBES:].min()) > OPEN_SHARE / 2)


def _holds(space: EyeSpace, start: Array) -> bool:
    """Whether a walk has reached the floor below a start, or the height of the start."""
    own = space.only((space.columns == np.floor(start[:2] / space.side)).all(axis=1))
    return bool(((own.lows - 2 * own.side <= start[2]) & (start[2] <= own.highs)).any())


def _obstacles(scene: Scene, walker: Walker) -> Obstacles:
    """Collects what the player stands on and bumps into.

    Only opaque, merging faces block the way: a kept object may move, and a transparent face may not be solid.
    """
    world, names = scene.world, {name for name, _ in scene.starts}
    present = ~scene.by_placement(lambda source: source.owner in names and not source.merges).take(world.owners)
    opaque = scene.opaque.take(world.materials)
    blocking = opaque & scene.merging.take(world.owners) & ~passable(scene)
    present &= ~_foliage(scene, ~opaque)
    carrying = np.concatenate([np.empty((0, 3, 3)), *(
        swept(mesh.corners.points, mesh.corners.corner_points[mesh.corners.triangles], poses, walker)
        for mesh, poses in scene.carriers)]).reshape(-1, 3)
    return Obstacles(
        np.vstack([world.positions, carrying]) if len(carrying) else world.positions,
        np.vstack([world.triangles[present], len(world.positions) + np.arange(len(carrying), dtype=np.int32).reshape(
            -1, 3)]), np.pad(blocking[present], (0, len(carrying) // 3)))


def _foliage(scene: Scene, see_through: Array) -> Array:
    """Returns a mask of the see-through triangles that are leaves, on which nobody stands.

    An object's see-through faces are leaves if they are many and face every way. Those of glass, water and grates are
    mostly level or upright, or else few.
    """
    world, triangles = scene.world, np.flatnonzero(see_through)
    owners, areas = world.owners.take(triangles), area_vectors(world.positions, rows(world.triangles, triangles))
    sizes = np.linalg.norm(areas, axis=1)
    is_tilted = (np.abs(areas[:, 2]) > TILTED[0] * sizes) & (np.abs(areas[:, 2]) < TILTED[1] * sizes)
    is_leafy = 2 * np.bincount(owners, sizes * is_tilted) > np.bincount(owners, sizes)
    is_leafy &= np.bincount(owners) > FEW_LEAVES
    leaves = np.zeros(len(see_through), bool)
    leaves[triangles] = is_leafy.take(owners)
    return leaves


def _start_span(ground: _Ground, field: Heightfield, name: str, point: Array) -> int:
    span = field.span_below(point)
    if mismatch := _mismatch(ground, field, span, point):
        raise DrawlessError(
            f"The level's units do not seem to be metres: {mismatch}, and the walker is {field.walker.height:g} units "
            "tall. Scale the level to metres, or set a .blend's Unit Scale.")
    if (point[2] - field.base if span is None else field.floors[span]) <= field.bottom:
        raise DrawlessError(f"The start {name} has no floor below it. Move it over a floor; Z is up.")
    if span is not None and _is_in_solid(ground, field, span):
        raise DrawlessError(f"The start {name} is inside a wall or another solid: the faces around it turn their "
                            "backs. Move it into the open, or if that is a room, flip its normals to point inward.")
    if span is None:
        raise DrawlessError(f"The start {name} is inside a wall or another solid, or too near one to crouch there. "
                            "Move it into the open, or check the level's units.")
    return span


def _mismatch(ground: _Ground, field: Heightfield, span: int | None, start: Array) -> str:
    """Says how the level is out of all proportion to the walker, or returns an empty string."""
    height = field.walker.height
    if span is None or not len(ground.triangles):
        return ""
    if (extent := np.ptp(ground.boxes.reshape(-1, 3), axis=0).max()) < height / 2 or (
            extent < 2 * height and len(ground.boxes) >= SEVERAL):
        return f"it is {extent:.2g} units across"
    if field.floors[span] <= field.bottom:
        return ""
    drop, room = start[2] - field.base - field.floors[span], field.ceilings[span] - field.floors[span]
    is_high, is_hall = drop > HIGH_START * height, HALL[0] * height < room < HALL[1] * height
    sides = np.ptp(ground.boxes[ground.has_faces], axis=1).max(axis=1)
    is_coarse = len(sides) >= SEVERAL and np.quantile(sides, 0.1) > SMALLEST_OBJECT * height
    if is_hall and (is_coarse or (is_high and room < 4 * drop)):
        return f"the room at the start is {room:.0f} units high"
    return f"the start is {drop:.0f} units above its floor" if is_high and is_coarse else ""


def _is_in_solid(ground: _Ground, field: Heightfield, span: int) -> bool:
    """Whether a start is inside a solid. A room with outward faces differs by having a way out, or contents."""
    walker = field.walker
    eye = np.append(field.places(np.array([span])) * walker.side, field.base + field.floors[span] + walker.lowest_eye)
    if (box := enclosure(field.blockers_near(eye), eye)) is None:
        return False
    inner = box + np.array([[1, 1, -1], [-1, -1, 1]]) * walker.side / 10
    if ((ground.boxes[:, 0] > inner[0]) & (ground.boxes[:, 1] < inner[1])).all(axis=1)[ground.merges].any():
        return False
    flood, around = Flood(field), box[:, :2] + np.array([[-1], [1]]) * walker.height
    return all((flood.extent == flood.extent.clip(*around)).all() for _ in flood.spreading(np.array([span])))
