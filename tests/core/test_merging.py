"""From corners to batches, nothing is lost, added or changed."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import corners_of, grid, moved, random_mesh, world_of

from drawless.core.batching.planning import NO_GROUP, plan_batches
from drawless.core.mesh.extracting import extract
from drawless.core.mesh.placing import fold_tiles
from drawless.core.mesh.vertex_order import FirstUse
from drawless.core.mesh.welding import weld


def random_matrix(rng):
    """Turned, sheared, unevenly scaled and, half of the time, mirrored."""
    matrix = moved(*rng.uniform(-50, 50, 3))
    turns = [np.linalg.qr(rng.normal(size=(3, 3)))[0] for _ in range(2)]
    matrix[:3, :3] = turns[0] @ np.diag(rng.uniform(0.2, 5, 3) * rng.choice([-1, 1], 3)) @ turns[1]
    return matrix


def records(positions, normals, uvs, colours, triangles, labels):
    """One row for each triangle: its label and all that its corners hold."""
    uvs = [*uvs, *[np.zeros((len(positions), 2))] * 2][:2]
    colours = [*colours, np.ones((len(positions), 4))][:1]
    corners = np.hstack([positions, normals, *uvs, *colours])[triangles]
    return np.hstack([labels[:, None] * 100.0, corners.reshape(len(triangles), 3 * 14)])


def expected_records(mesh, matrix, labels, tile):
    linear = matrix[:3, :3]
    normals = mesh.normals @ np.linalg.inv(linear)
    uvs = [*mesh.uvs, *[np.zeros((len(normals), 2))] * 2][:2]
    return records(mesh.points[mesh.corner_points] @ linear.T + matrix[:3, 3],
                   normals / np.linalg.norm(normals, axis=1, keepdims=True), [uvs[0], uvs[1] * tile[:2] + tile[2:]],
                   mesh.colours, mesh.triangles[:, (0, 2, 1)] if np.linalg.det(linear) < 0 else mesh.triangles,
                   labels[mesh.slots])


@settings(max_examples=120)
@given(st.integers(0, 2**32), st.one_of(st.integers(3, 12), st.integers(3, 600)), st.booleans())
def test_batches_hold_the_same_world_triangles_for_any_transforms_and_cap(seed, cap, warm):
    rng = np.random.default_rng(seed)
    meshes = [random_mesh(rng) for _ in range(rng.integers(1, 5))]
    shapes = rng.integers(len(meshes), size=rng.integers(1, 9))
    matrices = [random_matrix(rng) for _ in shapes]
    palettes, groups = rng.integers(4, size=(len(shapes), 3)), rng.integers(NO_GROUP, 2, size=len(shapes))
    tiles = np.array([rng.random(4) if len(meshes[shape].uvs) == 2 else (1, 1, 0, 0) for shape in shapes])
    world = world_of(meshes, shapes, matrices, palettes, warm)
    fold_tiles(world, tiles)

    found = [np.empty((0, 43))]
    for triangles in plan_batches(world, groups[world.owners], cap):
        origin, batch = extract(world, triangles, FirstUse(len(world.positions)))
        (group,) = np.unique(groups[world.owners[triangles]])
        assert len(batch.positions) <= cap
        assert list(dict.fromkeys(batch.triangles.ravel().tolist())) == list(range(len(batch.positions)))
        assert np.count_nonzero(np.diff(batch.materials)) == len(np.unique(batch.materials)) - 1
        found.append(records(batch.positions + origin, batch.normals, batch.uvs, batch.colours, batch.triangles,
                             group * 4 + batch.materials))

    unmatched = np.vstack(found)
    for shape, matrix, palette, group, tile in zip(shapes, matrices, palettes, groups, tiles):
        for record in expected_records(meshes[shape], matrix, group * 4 + palette, tile) if group != NO_GROUP else ():
            errors = np.abs(unmatched - record).max(axis=1)
            assert errors.min() < 1e-4
            unmatched = np.delete(unmatched, errors.argmin(), axis=0)
    assert not len(unmatched)


@given(st.integers(0, 2**32))
def test_welding_leaves_one_vertex_for_each_distinct_corner(seed):
    mesh = random_mesh(np.random.default_rng(seed))
    values = np.hstack([mesh.points[mesh.corner_points], mesh.normals, *mesh.uvs, *mesh.colours])
    numbers = np.unique(values, axis=0, return_inverse=True)[1].reshape(-1, 3)
    mesh.triangles = mesh.triangles[(numbers != np.roll(numbers, 1, axis=1)).all(axis=1)]
    mesh.slots = mesh.slots[:len(mesh.triangles)]
    distinct = len(np.unique(numbers.ravel()[mesh.triangles]))
    assert np.diff(weld([mesh, mesh]).vertex_starts).tolist() == [distinct, distinct]


def test_normals_that_differ_by_rounding_weld_and_others_do_not():
    def vertices(tilt):
        normals = [(0, 0, 1)] * 3 + [(tilt, -0.0, 1)] * 3
        return len(weld([corners_of(np.eye(4, 3), [(0, 1, 2), (0, 2, 3)], normals)]).geometry.positions)

    assert (vertices(1e-5), vertices(0.01)) == (4, 6)


def test_a_large_group_takes_the_fewest_draws_in_compact_batches():
    places = np.random.default_rng(0).permutation([(x, y) for x in range(40) for y in range(40)])
    world = world_of([grid(2)], [0] * 1600, [moved(x, y) for x, y in places], [[n % 2] * 3 for n in range(1600)])
    plan = plan_batches(world, np.zeros(len(world.triangles), int), 1900)  # each material has 7,200 vertices
    assert sum(len(np.unique(world.materials[batch])) for batch in plan) == 8
    assert max(np.ptp(world.positions[world.triangles[batch]].reshape(-1, 3), axis=0).max() for batch in plan) < 25


def test_one_mesh_over_the_cap_fills_its_batches():
    world = world_of([grid(150)], [0], [moved()])
    assert len(plan_batches(world, np.zeros(len(world.triangles), int), 6500)) == 4  # of 22,801 vertices


def test_small_things_far_apart_do_not_share_an_origin():
    world = world_of([grid(1)], [0] * 3, [moved(0, scale=0.01), moved(100_000), moved(100_001)])
    plan = plan_batches(world, np.zeros(6, int), 65535)
    assert sorted(np.unique(world.owners[batch]).tolist() for batch in plan) == [[0], [1, 2]]
