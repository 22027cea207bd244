"""Where the walker gets, on small courses. Each runs along x, from a start at the origin to an eye at x = 12."""

from dataclasses import replace

import numpy as np
import pytest
from levels import level_of, matrix, mesh_data, source

from drawless.errors import DrawlessError
from drawless.model.materials import Alpha, MaterialData, Shading
from drawless.model.progress import completed
from drawless.settings import read_settings
from drawless.steps.walk import walk

SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
ACROSS = (-1.5, 1.5)
TURNS = (0, 0.4, np.pi / 4)


def box(x, y=ACROSS, z=(-0.2, 0), **fields):
    return source("Box", mesh_data(([(a, b, c) for a in x for b in y for c in z], SIDES)), **fields)


def room(x, y, z):
    """A box that faces inward."""
    return box(x[::-1], y, z)


def sheet(*corners, **fields):
    return source("Sheet", mesh_data((corners, [tuple(range(len(corners)))])), **fields)


def wall(y=ACROSS, z=(0, 8), x=6, **fields):
    return sheet((x, y[0], z[0]), (x, y[1], z[0]), (x, y[1], z[1]), (x, y[0], z[1]), **fields)


def ramp(x, z, **fields):
    return sheet((x[0], -1.5, z[0]), (x[1], -1.5, z[1]), (x[1], 1.5, z[1]), (x[0], 1.5, z[0]), **fields)


def corridor(length=14):
    """With no floor and no roof."""
    return [box((-2, length), (-2, -1.5), (-9, 20)), box((-2, length), (1.5, 2), (-9, 20)),
            wall(z=(-9, 20), x=-2), wall(z=(-9, 20), x=length)]


def walked(sources, turn=0, start=(0, 0, 1), **options):
    where = matrix(turn=turn)
    level = level_of(*((each, where) for each in sources))
    return completed(walk(level, read_settings({"walk_start": (where[:3, :3] @ start).tolist(), **options})))


def holds(space, eyes):
    eyes = np.reshape(eyes, (-1, 1, 3))
    return ((np.floor(eyes[..., :2] / space.side) == space.columns).all(axis=2) & (space.lows <= eyes[..., 2])
            & (eyes[..., 2] <= space.highs)).any(axis=1)


FLOOR, NEAR = box((-2, 14)), box((-2, 3))
GLASS, LEAVES = (MaterialData(alpha.name, Shading(alpha)) for alpha in (Alpha.BLENDED, Alpha.CLIPPED))
NO_JUMP = {"walk_jump": 0}
# What stands in the corridor, the height of the floor at its far end, and options.
PASSABLE = {
    "a floor that faces down": ([ramp((14, -2), (0, 0))], 0, {}),
    "a step": ([FLOOR, box((6, 14), z=(0, 0.6))], 0.6, NO_JUMP),
    "a jump up": ([FLOOR, box((6, 14), z=(0, 1))], 1, {}),
    "a drop": ([NEAR, box((3, 14), z=(-9, -8))], -8, {}),
    "a gap": ([NEAR, box((8, 14))], 0, {}),
    "a wider gap, downward": ([NEAR, box((11.5, 14), z=(-6, -5))], -5, {}),
    "a slope": ([NEAR, ramp((3, 8), (0, 5.9)), box((8, 14), z=(5, 5.9))], 5.9, NO_JUMP | {"walk_step": 0}),
    "open stairs": ([NEAR, *(box((3 + n * 0.3, 3.25 + n * 0.3), z=(n * 0.25, n * 0.25 + 0.05)) for n in range(20)),
                     box((9, 14), z=(4, 5))], 5, NO_JUMP),
    "a crawlway": ([FLOOR, box((5, 8), z=(0.9, 20))], 0, {}),
    "a window": ([FLOOR, wall(z=(0, 1)), wall(z=(1.9, 20))], 0, {}),
    "a door as wide as the player": ([FLOOR, wall((-1.5, 0.07)), wall((0.67, 1.5))], 0, {}),
    "a kept door": ([FLOOR, wall(merges=False)], 0, {}),
    "foliage": ([FLOOR, wall(materials=[LEAVES])], 0, {}),
    "a kept bridge": ([NEAR, box((3, 14), merges=False)], 0, {}),
    "a glass bridge": ([NEAR, box((3, 14), materials=[GLASS])], 0, {}),
    "water": ([FLOOR, ramp((-2, 14), (1.3, 1.3), materials=[GLASS])], -0.9, {}),
}
IMPASSABLE = {
    "a thin wall": ([FLOOR, wall()], 0, {}),
    "its back": ([FLOOR, wall((1.5, -1.5), x=6.125)], 0, {}),
    "a crack in a wall": ([FLOOR, wall((-1.5, 0.05)), wall((0.2, 1.5))], 0, {}),
    "a slot under a wall": ([FLOOR, wall(z=(0.6, 20))], 0, {}),
    "a high step": ([FLOOR, box((6, 14), z=(0, 0.8))], 0.8, NO_JUMP),
    "a high ledge": ([FLOOR, box((6, 14), z=(0, 1.8))], 1.8, {}),
    "a wide gap": ([box((-2, 1)), box((11, 14))], 0, {}),
    "a steep slope": ([NEAR, ramp((3, 7), (0, 5.9)), box((7, 14), z=(5, 5.9))], 5.9, {}),
    "a crack in the floor": ([NEAR, box((3.15, 14)), box((-2, 14), z=(-5, -4))], -4, {}),
    "overlapping solids": ([FLOOR, box((6, 11), z=(-0.1, 5)), box((10, 14), z=(-0.1, 6))], 0, {}),
    "a ledge behind a wall that a fall passes": ([NEAR, wall(x=3.8, z=(-1, 20)), box((-2, 14), z=(-9, -8))], 0, {}),
}


def passes(course, turn):
    sources, floor, options = course
    eye = matrix(turn=turn)[:3, :3] @ (12, 0, floor + 1.6)
    return holds(walked([*corridor(), *sources], turn, **options).space, eye)[0]


@pytest.mark.parametrize("name", PASSABLE)
def test_the_walker_passes(name):
    assert [passes(PASSABLE[name], turn) for turn in TURNS] == [True] * 3


@pytest.mark.parametrize("name", IMPASSABLE)
def test_the_walker_does_not_pass(name):
    assert [passes(IMPASSABLE[name], turn) for turn in TURNS] == [False] * 3


@pytest.mark.parametrize("turn", np.linspace(0, 1.5, 7))
def test_a_room_holds_every_eye_and_no_line_near_a_wall(turn):
    space, turning = walked([room((-2, 3), (-1.63, 2.2), (0, 2.6))], turn).space, matrix(turn=turn)[:3, :3]
    eyes = np.random.default_rng(1).uniform((-3, -3, 0), (4, 3, 3), (3000, 3)).clip((-1.7, -1.33, 0.7), (2.7, 1.9, 2.5))
    assert holds(space, eyes @ turning.T).all()
    centres = space.centres @ turning[:2, :2]
    assert (centres > (-1.915, -1.545)).all() and (centres < (2.915, 2.115)).all()
    assert space.lows.min() > 0.1 and space.highs.max() < 2.6


def test_every_eye_of_a_jump_off_a_ledge_is_held():
    space = walked([NEAR, box((-20, 30), (-20, 20), (-11, -10))]).space
    times, angles = (each.ravel() for each in np.meshgrid(np.linspace(0, 1.9, 30), np.linspace(0, 1.5, 6)))
    eyes = np.column_stack([3.2 + 7 * times * np.cos(angles), 1.7 + 7 * times * np.sin(angles),
                            1.7 + 4.43 * times - 4.9 * times ** 2])
    assert holds(space, eyes).all()
    assert not holds(space, [(0, 0, 3.5), (20, 0, 0)]).any()


def test_storeys_are_spans_that_do_not_overlap():
    level = walked([*corridor(), FLOOR, ramp((3, 8), (0, 3)), box((8, 12), z=(2.8, 3)),
                    box((9, 11), z=(0, 0.5), merges=False)])
    space = level.space.only((level.space.columns == (40, 0)).all(axis=1))
    assert np.column_stack([space.lows, space.highs]) == pytest.approx(np.array([(0.45, 2.74), (3.45, 5.9)]), abs=0.05)


def test_starts_add_up_and_are_reported():
    rooms = [room((-2, 2), (-2, 2), (0, 3)), room((98, 102), (-2, 2), (0, 3))]
    level = walked(rooms, walk_start=[0, 0, 0, 100, 0, 2])
    assert holds(level.space, [(1, 1, 1), (99, 1, 1)]).all()
    assert level.entry["starts"] == [[0, 0, 0], [100, 0, 2]]
    assert 2 * 3.4 ** 2 < level.entry["floor_area"] < 2 * 4 ** 2


@pytest.mark.parametrize(("start", "message"), [
    ((0, 9, 1), "no floor below"), ((0, 0, -3), "no floor below"), ((6, 0, 1), "inside a wall"),
    ((10, 0, 1), "inside a wall"), ((1e30, 0, 1), "too far")])
def test_a_bad_start_is_an_error(start, message):
    with pytest.raises(DrawlessError, match=message):
        walked([FLOOR, wall(), box((8, 12), z=(-0.1, 4))], start=start)


@pytest.mark.parametrize("sources", [[], [wall(merges=False)]])
def test_a_level_with_nothing_to_stand_on_has_no_floor(sources):
    with pytest.raises(DrawlessError, match="no floor below"):
        walked(sources)


@pytest.mark.parametrize("scale", [0.1, 30])
def test_a_walker_of_another_size_walks_a_level_of_that_size_alike(scale):
    sources, sizes = [*corridor(), NEAR, box((8, 14), z=(0, 1))], {"height": 1.8, "radius": 0.3, "step": 0.6, "jump": 1}
    options = {f"walk_{name}": size * scale for name, size in sizes.items()}
    level = level_of(*((each, matrix(turn=0.3, scale=[scale] * 3)) for each in sources))
    space = completed(walk(level, read_settings({"walk_start": [0, 0, scale], **options}))).space
    usual = walked(sources, 0.3).space
    assert np.array_equal(space.columns, usual.columns)
    assert space.highs / scale == pytest.approx(usual.highs, abs=0.3)


def test_a_room_that_faces_outward_is_no_solid_if_something_stands_in_it():
    assert holds(walked([box((-2, 3), z=(0, 3)), box((1, 2), (0, 1), (0, 1))]).space, (2.5, 0, 1)).all()


@pytest.mark.parametrize("depth", [30, 500])
def test_a_fall_from_an_open_edge_is_not_followed(depth):
    level = walked([NEAR, box((-5000, 5000), (-5000, 5000), (-depth - 1, -depth))])
    assert level.entry["floor_area"] < 20
    assert holds(level.space, [(6, 0, 2), (9, 0, -10)]).tolist() == [True, False]
    assert (level.space.lows < level.space.highs).all()


def test_a_fall_is_followed_if_what_it_does_not_see_is_removed():
    level = walked([NEAR, box((-5000, 5000), (-5000, 5000), (-501, -500))], walk_height=0.9, remove_unseen=True)
    assert holds(level.space, [(9, 0, -40), (9, 0, -60)]).tolist() == [True, False]


def test_the_walker_falls_down_a_deep_shaft():
    assert holds(walked([room((-2, 6), (-2, 2), (-60, 3)), NEAR]).space, [(5, 0, -30), (0, 0, -58.4)]).all()


def test_starts_may_lie_kilometres_apart():
    level = walked([NEAR, box((2000, 2005))], walk_start=[0, 0, 1, 2002, 0, 1])
    assert holds(level.space, [(1, 0, 1.6), (2001, 0, 1.6)]).all()
    assert level.entry["floor_area"] < 40


def test_the_walker_does_not_stand_on_leaves():
    corners = np.random.default_rng(0).normal(size=(900, 3)) * 0.5 + np.linspace((3, 0, 0), (9, 0, 8), 900)
    bush = source("Bush", mesh_data((corners.tolist(), np.arange(900).reshape(-1, 3).tolist())), materials=[LEAVES])
    assert walked([*corridor(), FLOOR, bush]).space.highs.max() < 3.2


def test_the_walker_passes_what_has_no_collider():
    scene = level_of(*((each, matrix()) for each in (wall(), FLOOR, *corridor())))
    scene = replace(scene, passable={0: frozenset([0])})
    assert holds(completed(walk(scene, read_settings({"walk_start": [0, 0, 1]}))).space, (12, 0, 1.6)).all()


@pytest.mark.parametrize("scale", [0.01, 39.37, 100])
def test_a_level_in_other_units_needs_its_unit_scale(scale):
    sources = [room((-4, 14), (-3, 3), (0, 3)), *(box((x, x + 0.5), (2, 2.5), (0, 1)) for x in range(9))]
    scene = level_of(*((each, matrix(scale=[scale] * 3)) for each in sources))
    settings = read_settings({"walk_start": [0, 0, 1.7 * scale]})
    with pytest.raises(DrawlessError, match="units"):
        completed(walk(scene, settings))
    assert 80 < completed(walk(replace(scene, metres_per_unit=1 / scale), settings)).entry["floor_area"] < 120


def test_an_empty_room_that_faces_outward_is_refused_for_its_normals():
    with pytest.raises(DrawlessError, match="normals"):
        walked([box((-2, 3), z=(0, 3))])


@pytest.mark.parametrize(("roof", "options", "is_held"), [
    ([box((-2, 14), z=(9, 10))], {"engine": "three"}, True), ([], {"engine": "three"}, False),
    ([box((-2, 14), z=(9, 10))], {"engine": "three", "remove_unseen": True}, False)])
def test_a_wide_ledge_under_a_roof_gets_eyes_but_is_no_part_of_the_walk(roof, options, is_held):
    level = walked([*corridor(), FLOOR, box((11, 14), z=(4, 5)), box((-2, 11), (1.2, 1.5), (6, 7)), *roof], **options)
    assert holds(level.reach.space, [(12, 0, 6.6), (3, 1.3, 8)]).tolist() == [is_held, False]
    assert level.space.highs.max() < 3.2 and level.entry["floor_area"] < 48


def test_a_walk_that_only_a_preset_asked_for_is_given_up_and_not_refused():
    settings = replace(read_settings({"walk_start": [0, 9, 1]}), find_start=True)
    level = completed(walk(level_of((FLOOR, matrix())), settings))
    assert level.space is None and "no floor below" in level.fault


def test_an_endless_ground_is_given_up_or_refused_and_a_backdrop_is_not():
    ground = box((-5000, 5000), (-5000, 5000))
    assert walked([ground]).space is None
    with pytest.raises(DrawlessError, match="1,024 m"):
        walked([ground], remove_unseen=True)
    assert walked([ground, *corridor()]).entry["floor_area"] < 48
