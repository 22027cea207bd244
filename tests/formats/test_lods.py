"""Levels of detail as a GLB holds them."""

import gzip

import numpy as np
import pytest
from detailed import distances, hills, open_edges, primitive_of, ring, stored_parts
from gltf_levels import Gltf, optimized
from levels import level_of, matrix, mesh_data, source
from levels import optimized as optimized_level

from drawless.core.lod.chains import Lod
from drawless.core.mesh.streams import uv_stream
from drawless.model.lods import lod_count, triangles_at_lod
from drawless.steps import lods as step

THREE = {"engine": "three", "lods": True, "compress": "none", "verify": True}


def rings(*names):
    """Each has two materials. The second is mirrored, and all are twice as large as their mesh."""
    gltf, shape = Gltf(), ring()
    mesh = gltf.mesh(primitive_of(gltf, shape, slice(576), gltf.material("Red", (1, 0, 0))),
                     primitive_of(gltf, shape, slice(576, None), gltf.material("Blue", (0, 0, 1))))
    for number, name in enumerate(names):
        gltf.node(name, mesh, 10 * number, scale=[-2 if number == 1 else 2, 2, 2])
    return gltf


def volume(corners):
    return np.linalg.det(corners - corners.mean(axis=(0, 1))).sum() / 6


@pytest.mark.parametrize("options", [{"instancing": "never"}, {"instancing": "always"}, {"merge": False}], ids=str)
def test_every_level_is_closed_faces_out_and_is_within_its_error(tmp_path, options):
    is_kept = not options.pop("merge", True)
    gltf = rings("A", "B", "C", "D")
    for node in gltf.json["nodes"] * is_kept:
        node["extras"] = {"health": 3}
    output = gltf.optimized(tmp_path, **THREE | options)
    wholes = {}
    for name, parts in stored_parts(output.path).items():
        for errors, versions in parts:
            wholes.setdefault((name, *errors, versions[0][..., 0].mean().round()), []).append(versions)
    assert wholes
    for (_, *errors, _), halves in wholes.items():
        full, *simple, last = map(np.concatenate, zip(*halves))
        assert len(halves) == 2 and len(simple) >= 3 and not len(last)
        for error, corners in zip(errors, simple):
            assert not open_edges(corners) and volume(corners) > 0
            assert distances(full[::7, 0], corners).max() <= 1.25 * error
    assert all(entry["errors"][-1] == pytest.approx(8.2, 0.05) for entry in output.report["lods"])  # the diagonal


@pytest.mark.parametrize(("broken", "fault"), [
    (lambda error, corners: (error / 20, corners), "lacks more than its error allows"),
    (lambda error, corners: (error, corners[:len(corners) // 3]), "lacks more than its error allows"),
    (lambda error, corners: (error, corners[:, ::-1]), "is inside out")], ids=["error", "hole", "winding"])
def test_verification_finds_a_broken_level(tmp_path, monkeypatch, broken, fault):
    simplified = step.simplified
    monkeypatch.setattr(step, "simplified", lambda meshes: [[Lod(*broken(*lod)) for lod in lods]
                                                            for lods in simplified(meshes)])
    with pytest.raises(AssertionError, match=f"a level of detail of Batch_001 {fault}"):
        rings("A").optimized(tmp_path, **THREE)


def test_a_mesh_that_compresses_well_grows_by_at_most_half(tmp_path):
    gltf, shape = Gltf(), ring(100)
    del shape.streams[uv_stream(0)]
    gltf.node("Ring", gltf.mesh(primitive_of(gltf, shape)))
    without, with_lods = (len(gzip.compress(gltf.optimized(tmp_path, engine="three", lods=lods).path.read_bytes()))
                          for lods in (False, True))
    assert without < with_lods <= 1.5 * without


def test_the_parts_of_a_large_mesh_meet_at_any_levels(tmp_path):
    gltf = Gltf()
    gltf.node("Ground", gltf.mesh(primitive_of(gltf, hills(64, 200))))
    (parts,) = stored_parts(gltf.optimized(tmp_path, **THREE).path).values()
    assert sum(len(versions) > 1 for _, versions in parts) > 3
    for _, (full, *simple) in parts:
        assert all(open_edges(corners) == open_edges(full) for corners in simple)


@pytest.mark.parametrize("extras", [{}, {"health": 1}], ids=["merged", "kept"])
def test_a_hill_never_shows_through_its_road(tmp_path, extras):
    gltf, shape = Gltf(), hills(20)
    for name, height in (("Hill", 0), ("Road", 0.02)):
        gltf.node(name, gltf.mesh(primitive_of(gltf, shape, material=gltf.material(name, (height, 0, 0)))),
                  translation=[0, 0, height], extras=extras)
    chains = [part for parts in stored_parts(gltf.optimized(tmp_path, **THREE).path).values() for part in parts]
    assert chains
    for errors, (full, *simple) in chains:
        assert all(distances(full.mean(axis=1), corners).max() < 0.0125
                   for error, corners in zip(errors, simple) if error < 0.5)


def test_a_speck_that_a_morph_blows_up_vanishes_only_when_that_is_small(tmp_path):
    gltf, shape = Gltf(), ring(8)
    blown = {"POSITION": gltf.add_accessor(100 * shape.positions, bounded=True)}
    gltf.node("Balloon", gltf.mesh(primitive_of(gltf, shape) | {"targets": [blown]}), scale=[0.01] * 3)
    chains = gltf.optimized(tmp_path, **THREE).report["lods"]
    assert all(chain["triangles"][-1] or chain["errors"][-1] > 2.8 for chain in chains)


def test_artists_lods_colliders_excluded_and_plain_meshes_get_none(tmp_path):
    gltf = rings("Tree_LOD0", "Tree_LOD1", "Tree-colonly", "Hands off", "Door")
    gltf.json["nodes"][4]["extras"] = {"opens": True}
    gltf.node("Leaves", 0, parent=0)
    gltf.node("Wall", gltf.mesh(), scale=[9, 9, 9])
    output = gltf.optimized(tmp_path, **THREE, keep=["Hands off"])
    assert list(stored_parts(output.path)) == [entry["name"] for entry in output.report["lods"]] == ["Door"]


def test_a_skinned_mesh_keeps_the_rings_of_its_joint(tmp_path):
    gltf, shape = Gltf(), hills(16)
    shape.positions[:, 2], shape.normals[:] = 0, (0, 0, 1)
    share = (shape.positions[:, :1] / 1.25 - 3).clip(0, 1)
    mesh = gltf.mesh(primitive_of(gltf, shape, JOINTS_0=np.tile(np.uint8([0, 1, 0, 0]), (len(share), 1)),
                                  WEIGHTS_0=np.hstack([1 - share, share, 0 * share, 0 * share])))
    hip = gltf.node("Hip")
    gltf.node("Cape", mesh, skin=gltf.add("skins", {"joints": [hip, gltf.node("Knee", parent=hip)]}))
    ((_, (full, first, *_)),) = stored_parts(gltf.optimized(tmp_path, **THREE).path)["Cape"]
    assert len(first) < len(full) / 3
    assert not ((first[..., 0].min(axis=1) < 3.7) & (first[..., 0].max(axis=1) > 5.1)).any()


@pytest.mark.parametrize("lods", [True, False])
def test_its_own_compressed_output_is_optimized_again(tmp_path, lods):
    gltf = rings("A", "B", "C", "Door")
    gltf.json["nodes"][3]["extras"] = {"opens": True}
    first = gltf.optimized(tmp_path, **THREE | {"compress": "meshopt"})
    second = optimized(first.path, **THREE | {"lods": lods})
    assert second.report["after"]["triangles"] == first.report["after"]["triangles"] == 4 * 1152
    assert ("Door" in stored_parts(second.path)) == lods == ("lod_error" in second.json["asset"].get("extras", {}))


def test_merged_copies_are_simplified_once_and_can_be_previewed(monkeypatch):
    shape, asked, simplified = ring(), [], step.simplified
    mesh = mesh_data((shape.positions, shape.triangles[:1152].tolist()), smooth=True)
    monkeypatch.setattr(step, "simplified", lambda meshes, *more: asked.extend(meshes) or simplified(meshes, *more))
    level = optimized_level(level_of(*((source(f"Ring {n}", mesh), matrix((5 * n, 0, 0), n, (n - 1.5,) * 3))
                                       for n in range(4))), lods=True)
    counts = [len(triangles_at_lod(level, lod)) for lod in range(lod_count(level) + 1)]
    assert len(asked) == 1 and counts[0] == 4 * 1152 and (np.diff(counts) < 0).all() and counts[-1] < 600
