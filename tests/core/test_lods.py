"""The simplifier: its errors are true, and what must hold does."""

from dataclasses import replace

import numpy as np
import pytest
from detailed import distances, hills, open_edges, ring, sheet

from drawless.core.arrays import unit
from drawless.core.lod.clearances import clearances
from drawless.core.lod.motion import MOTION, motions
from drawless.core.lod.simplifying import simplified
from drawless.core.lod.surfaces import Original
from drawless.core.lod.vanishing import vanishing_errors
from drawless.core.mesh.geometry import Geometry, area_vectors, join
from drawless.core.mesh.streams import POSITION, colour_stream, gathered, uv_stream


def versions(mesh, is_whole=True):
    """Each level's error, and its triangles as vertices."""
    (lods,) = simplified([Original(mesh, is_whole)])
    return [(error, mesh.triangles.ravel()[corners]) for error, corners in lods]


def flat(size=16):
    return sheet(lambda u, v: (u, v, 0 * u), size)


def apart(mesh):
    """With vertices of its own for each triangle."""
    return Geometry(gathered(mesh.streams, mesh.triangles.ravel()),
                    np.arange(mesh.triangles.size, dtype=np.int32).reshape(-1, 3), mesh.materials)


@pytest.mark.parametrize("mesh", [ring(), hills()], ids=["ring", "hills"])
def test_errors_are_true_both_ways_and_no_edge_opens(mesh):
    full, found = mesh.positions[mesh.triangles], versions(mesh)
    assert len(found[-1][1]) < len(full) / 8
    for error, triangles in found[-6::2]:
        simple = mesh.positions[triangles]
        worst = max(distances(mesh.positions, simple).max(), distances(simple.mean(axis=1), full).max())
        assert error / 5 < worst <= 1.25 * error
        assert open_edges(simple) == open_edges(full)
        assert np.array_equal(np.ptp(simple, axis=(0, 1)), np.ptp(full, axis=(0, 1)))


def test_no_triangle_crosses_a_seam_or_a_material_border():
    mesh = apart(ring())
    middles = mesh.uvs[0][mesh.triangles].mean(axis=1)
    islands, lightmap = (middles[:, 0] * 3).astype(int), (middles[:, 1] * 2).astype(int)
    mesh.streams[uv_stream(1)] = np.float32(mesh.uvs[0] + 2 * lightmap.repeat(3)[:, None])
    mesh.uvs[0][:] += 2 * islands.repeat(3)[:, None]
    mesh.materials[:] = middles[:, 1] > 0.75
    found = versions(mesh)
    assert len(found[-1][1]) < len(islands) / 8
    for labels in (islands, lightmap, mesh.materials):
        assert not any(np.ptp(labels[triangles // 3], axis=1).any() for _, triangles in found)


def test_narrow_charts_may_go_but_never_a_lightmaps():
    def fewest(slot):
        mesh = apart(sheet(lambda u, v: (u, np.interp(v, (0, 0.25, 0.75, 1), (0, 0.49, 0.51, 1)), 0 * u), 16))
        mesh.streams[uv_stream(1)] = mesh.uvs[0].copy()
        quads = np.arange(len(mesh.positions)) // 6
        mesh.uvs[slot][:, 0] += np.where((quads >= 64) & (quads < 192), quads, 0)
        return len(versions(mesh)[-1][1])

    assert fewest(0) < 128 and fewest(1) >= 256


@pytest.mark.parametrize("change", ["colour", "uv", "weights", "morph"])
def test_a_flat_mesh_keeps_the_points_that_its_attributes_need(change):
    mesh = flat()
    x, y, _ = mesh.positions.T
    bump = np.float32(np.maximum(0, 1 - 4 * np.maximum(abs(x - 0.5), abs(y - 0.5))))
    points, middle = np.arange(len(x)), bump.argmax()
    changed = mesh.with_stream(*{
        "colour": (colour_stream(0), np.tile(1 - bump[:, None], 4)),
        "uv": (uv_stream(0), mesh.uvs[0] + bump[:, None] / 5),
        "weights": (MOTION, motions(mesh.positions, [], [(np.tile(points, 2), np.repeat([0, 1], len(x)),
                                                          np.append(bump, 1 - bump))])),
        "morph": (MOTION, motions(mesh.positions, [bump[:, None] * (0, 0, 0.3)], []))}[change])
    plain, kept = ([triangles for error, triangles in versions(each) if error < 0.01][-1] for each in (mesh, changed))
    assert middle not in plain and middle in kept and len(kept) < len(mesh.triangles) / 2


def test_a_wide_face_never_takes_the_normal_of_its_bevel():
    def side(axis, sign):
        def place(u, v):
            x, y = (np.interp(each, np.linspace(0, 1, 6), (-1, -0.99, -0.98, 0.98, 0.99, 1)) for each in (u, v))
            points = np.roll(np.c_[x, sign * y, np.full(len(x), sign)], axis, axis=1)
            return (points.clip(-0.98, 0.98) + 0.02 * unit(points - points.clip(-0.98, 0.98))).T

        return sheet(place, 5)

    mesh = apart(join([side(axis, sign) for axis in range(3) for sign in (-1, 1)]))
    del mesh.streams[uv_stream(0)]
    mesh.normals[:] = unit(area_vectors(mesh.positions, mesh.triangles)).repeat(3, axis=0)
    for triangles in (triangles for error, triangles in versions(mesh) if error < 0.03):
        is_wide = np.linalg.norm(area_vectors(mesh.positions, triangles), axis=1) > 1
        assert abs(mesh.normals[triangles[is_wide]]).max(axis=2).min() > 0.99


def test_small_islands_go_unless_they_were_cut_from_something():
    crumb = replace(flat(1), streams=flat(1).streams | {POSITION: flat(1).positions / 50 + np.float32([0.5, 0.5, 0.1])})
    mesh = join([flat(), crumb])
    for error, triangles in versions(mesh):
        assert (mesh.positions[triangles, 2].max() == 0) == (error > 0.02)
    assert mesh.positions[versions(mesh, is_whole=False)[-1][1], 2].max() > 0


def test_a_wall_of_bricks_outlasts_a_lone_brick():
    lows = np.array([(x, 0, z) for x in range(64) for z in range(64)] + [(500, 0, 0)]) / 10
    errors = vanishing_errors(np.stack([lows, lows + 0.1], axis=1), np.full(len(lows), 0.06), np.zeros(len(lows)))
    assert errors[-1] == pytest.approx(0.03**0.5) and np.percentile(errors, 1) > 3


def test_a_sparse_tree_keeps_its_leaves_while_its_crown_is_large():
    chance = np.random.default_rng(0)
    leaves = [flat(1).with_stream(POSITION, np.float32(
        flat(1).positions @ np.linalg.qr(chance.normal(size=(3, 3)))[0] / 8 + chance.uniform(-2, 2, 3)))
        for _ in range(1000)]
    assert all(len(triangles) > 1500 for error, triangles in versions(join(leaves)) if error < 0.25)


def test_an_island_that_a_morph_makes_large_stays():
    crumb = flat(1).with_stream(POSITION, flat(1).positions / 50 + np.float32([0.5, 0.5, 0.1]))
    mesh = join([flat(), crumb])
    grown = mesh.with_stream(MOTION, motions(mesh.positions, [mesh.positions * 300 * mesh.positions[:, 2:]], []))
    assert mesh.positions[versions(grown)[-1][1], 2].max() > 0


def test_only_a_layer_with_another_look_that_faces_the_same_way_is_close():
    def found(look, order=(0, 1, 2), shift=0):
        patch = replace(flat(4).with_stream(POSITION, flat(4).positions / 2 + np.float32([shift, 0, 0.01])),
                        triangles=flat(4).triangles[:, order])
        both = join([flat(4), patch])
        return clearances(both.positions, both.triangles, np.repeat([0, look], 32))

    assert found(1)[np.isfinite(found(1))] == pytest.approx([0.005] * (8 + 32))
    assert np.isinf([found(0), found(1, order=(0, 2, 1)), found(1, shift=1)]).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_soups_with_degenerate_and_doubled_triangles(seed):
    chance, mesh = np.random.default_rng(seed), flat(6)
    mesh.positions[:] = chance.integers(0, 1 + 2 * seed, mesh.positions.shape)
    soup = replace(mesh, triangles=chance.integers(0, 49, (72, 3), np.int32))
    for lods in simplified(list(map(Original, [soup, mesh, ring(8)]))):
        assert np.isfinite([lod.error for lod in lods]).all()
        assert (np.diff([len(lod.corners) for lod in lods]) < 0).all()
    assert lods
