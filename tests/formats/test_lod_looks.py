"""Thin things cover what they covered, and errors hold in poses. `--verify` sees it if they do not."""


import numpy as np
import pytest
from detailed import distances, primitive_of, ring, sheet, stored_parts
from gltf_levels import Gltf

from drawless.core.lod import simplifying
from drawless.core.lod.surfaces import Original
from drawless.core.mesh.geometry import area_vectors, join
from drawless.formats.gltf import finishing, motions
from drawless.formats.gltf.references import LOD_INDICES, follow

THREE = {"engine": "three", "lods": True, "verify": True}


def tube(start, end, radius, size=4):
    along = np.subtract(end, start)
    sides = np.linalg.svd([along])[2][1:] * radius
    return sheet(lambda u, v: (start + np.outer(v, along)
                               + np.c_[np.cos(2 * np.pi * u), np.sin(2 * np.pi * u)] @ sides).T, size)


def tuft():
    def blade(x, z, turn):
        return sheet(lambda u, v: (x + 0.004 * u * np.cos(turn) + x * v * v, v / 2, z + 0.004 * u * np.sin(turn)), 2)

    return join([blade(*each) for each in np.random.default_rng(0).uniform((-0.2, -0.2, 0), (0.2, 0.2, 3), (30, 3))])


def fence():
    wires = [tube((x, 0, 0), (x + lean, 2, 0), 0.002) for x in np.arange(0, 3, 0.15) for lean in (-0.5, 0.5)]
    return join([tube((0, 0, 0), (0, 2, 0), 0.04, 8), *wires])


def yard():
    return join([fence(), sheet(lambda u, v: (20 * u - 10, 0 * u, 10 - 20 * v), 4)])


def railing():
    """One connected piece, whose bars can only collapse."""
    return sheet(lambda u, v: (np.sin(40 * v) + 0.004 * np.cos(2 * np.pi * u) * np.sin(40 * v),
                               3 * v + 0.004 * np.sin(2 * np.pi * u),
                               np.cos(40 * v) + 0.004 * np.cos(2 * np.pi * u) * np.cos(40 * v)), 32)


def copies(shape):
    gltf = Gltf()
    mesh = gltf.mesh(primitive_of(gltf, shape, material=gltf.material("Thin", doubleSided=True)))
    for number in range(3):
        gltf.node("Thing", mesh, 4 * number)
    return gltf


def seen_area(corners):
    """From the front. Thin things hide little of each other."""
    return abs(area_vectors(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3))[:, 2]).sum()


@pytest.mark.parametrize("shape", [tuft, fence, yard, railing])
def test_thin_things_cover_what_they_covered(tmp_path, shape):
    out = copies(shape()).optimized(tmp_path, **THREE, instancing="always", compress="none")
    parts = [part for own in stored_parts(out.path).values() for part in own]
    assert parts or shape is tuft
    for errors, (full, *levels) in parts:
        size = np.linalg.norm(np.ptp(full, axis=(0, 1)))
        assert all(seen_area(level) > 0.8 * seen_area(full) for error, level in zip(errors, levels)
                   if error < (0.15 if shape is yard else 0.99 * size))


@pytest.mark.parametrize(("shape", "instancing"), [(tuft, "always"), (fence, "never"), (yard, "always")])
def test_verification_counts_covered_pixels(tmp_path, monkeypatch, shape, instancing):
    monkeypatch.setattr(simplifying, "_covering", lambda mesh, lods: lods)
    with pytest.raises(AssertionError, match="Batch_001 covers too few or too many pixels"):
        copies(shape()).optimized(tmp_path, **THREE, instancing=instancing)


def test_verification_sees_a_hole_in_a_level_after_compression(tmp_path, monkeypatch):
    def spoiled(document, *more):
        for holder, key in follow(document.json, LOD_INDICES):
            triangles = document.array(holder[key]).reshape(-1, 3).copy()
            triangles[:30] = triangles[30]
            holder[key] = document.add_indices(triangles, int(triangles.max()) + 1)
        compress(document, *more)

    compress = finishing.compress
    monkeypatch.setattr(finishing, "compress", spoiled)
    with pytest.raises(AssertionError, match="Batch_001 looks different from where it takes over"):
        copies(ring()).optimized(tmp_path, **THREE, instancing="always")


def arm(path, end, power):
    """A tube whose second joint a clip moves. Returns it, and a function that puts points into the last pose."""
    gltf, shape = Gltf(), tube((0, 0, 0), (0, 8, 0), 0.3, 16)
    share = (shape.positions[:, 1:2] / 8) ** power
    mesh = gltf.mesh(primitive_of(gltf, shape, JOINTS_0=np.tile(np.uint8([0, 1, 0, 0]), (len(share), 1)),
                                  WEIGHTS_0=np.hstack([1 - share, share, 0 * share, 0 * share])))
    joints = [shoulder := gltf.node("Shoulder"), gltf.node("Elbow", parent=shoulder)]
    gltf.node("Arm", mesh, skin=gltf.add("skins", {"joints": joints}))
    rest = (0, 0, 0, 1)[:len(end)]
    gltf.clip({"node": joints[1], "path": path}, range(20), [end if key == 13 else rest for key in range(20)])

    def posed(points):
        moved = points + end if path == "translation" else points * (-1, -1, 1)
        return points + (points[..., 1:2] / 8) ** power * (moved - points)

    return gltf, posed


@pytest.mark.parametrize("clip", [("rotation", (0, 0, 1, 0), 1), ("translation", (40, 0, 0), 2)], ids=str)
def test_the_error_holds_in_a_clips_poses(tmp_path, clip):
    gltf, posed = arm(*clip)
    ((errors, (full, *levels)),) = stored_parts(gltf.optimized(tmp_path, **THREE, compress="none").path)["Arm"]
    assert len(levels) > 1
    for error, level in zip(errors, levels):
        assert not len(level) or distances(posed(full[::3, 0]), posed(level)).max() <= 1.25 * error


def test_verification_poses_the_levels(tmp_path, monkeypatch):
    monkeypatch.setattr(motions, "motions", lambda *_: None)
    with pytest.raises(AssertionError, match=r"a level of detail of Arm .*, in a pose"):
        arm("translation", (40, 0, 0), 2)[0].optimized(tmp_path, **THREE)


@pytest.mark.parametrize("extras", [{}, {"health": 1}], ids=["merged", "kept"])
@pytest.mark.parametrize("scale", [(1, 0, 0), (0, 0, 0)], ids=["a line", "a point"])
def test_a_mesh_with_no_area_passes(tmp_path, extras, scale):
    gltf, shape = Gltf(), ring(8)
    shape.positions[:] *= scale
    gltf.node("Flat", gltf.mesh(primitive_of(gltf, shape)), extras=extras)
    assert gltf.optimized(tmp_path, **THREE).report["verify"][0]["faults"] == []


def test_a_curved_wall_never_buries_a_small_poster(tmp_path):
    gltf, wall = Gltf(), sheet(lambda u, v: (9 * np.sin(2 * u - 1), 30 * v, 9 - 9 * np.cos(2 * u - 1)), 10)
    face = wall.positions[wall.triangles[110]]
    poster = face.mean(axis=0) + (face - face.mean(axis=0)) / 30 + (0, 0, 0.002)
    gltf.node("Wall", gltf.mesh(primitive_of(gltf, wall, material=gltf.material("Wall"))), extras={"health": 1})
    gltf.node("Poster", gltf.mesh(gltf.primitive(gltf.material("Poster", (1, 0, 0)), POSITION=poster[[0, 1, 2, 2]])))
    ((errors, (_, *levels)),) = stored_parts(gltf.optimized(tmp_path, **THREE, compress="none").path)["Wall"]
    assert errors[0] < 1
    assert all(distances(poster, level).max() < 0.003 for error, level in zip(errors, levels) if error < 1)


def test_bent_blades_do_not_swell():
    def blade(x, z, turn):
        return sheet(lambda u, v: (x + (u - 0.9 * u * v) * np.cos(turn) / 100 + v * v / 10, v / 2,
                                   z + (u - 0.9 * u * v) * np.sin(turn) / 100), 2)

    blades = [blade(*each) for each in np.random.default_rng(0).uniform((-2, -2, 0), (2, 2, 3), (300, 3))]
    lawn = join([*blades, sheet(lambda u, v: (9 * u - 4.5, -0.1 + 0 * u, 4.5 - 9 * v), 4)])
    corners, (lods,) = lawn.positions[lawn.triangles], simplifying.simplified([Original(lawn)])
    assert lods and all(seen_area(corners.reshape(-1, 3)[lod.corners]) == pytest.approx(seen_area(corners), 0.2)
                        for lod in lods if lod.error < 0.2)
