"""`--verify` with a walk. Each test spoils what the steps found, and sees the run fail."""

import re
from dataclasses import replace

import numpy as np
import pytest
from gltf_levels import Gltf
from solids import CUBE

from drawless import pipeline
from drawless.batch.job import run_job
from drawless.core.visibility.set_coding import coded_sets
from drawless.formats import visibility
from drawless.model.jobs import Job


@pytest.fixture
def run(tmp_path, monkeypatch):
    """On a room with a crate and a kept chest in it, and a statue outside."""
    file = Gltf()
    corners = [CUBE[0][face[corner]] for face in CUBE[1] for corner in (0, 1, 2, 0, 2, 3)]
    cube = file.mesh({"attributes": {"POSITION": file.add_accessor(np.float32(corners), bounded=True)},
                      "material": file.material("Stone", doubleSided=True)})
    file.node("Room", cube, translation=[0, 1.5, 0], scale=[6, 3, 6])
    file.node("Crate", cube, translation=[2, 0.5, 0], extras={"cast_shadows": False})
    file.node("Chest", cube, translation=[-2, 0.5, 0], extras={"loot": 1})
    file.node("Statue", cube, x=12)
    file.write(source := tmp_path / "level.glb")
    monkeypatch.setattr("drawless.verify.walks.EYES", 3)

    def run(spoil=lambda level: level, **options):
        measure = pipeline.measure
        monkeypatch.setattr(pipeline, "measure", lambda level, *more: measure(spoil(level), *more))
        return run_job(Job(source, tmp_path / "out/level", tmp_path / "out", ({
            "format": ["glb"], "engine": "three", "verify": True, "walk_start": [0, 0, 1], **options},)))

    return run


def of_crate(level):
    return level.scene.by_placement(lambda source: source.name == "Crate")[level.scene.world.owners]


def seeing_only(level, targets):
    sets = level.survey.visibility
    mask = np.packbits(np.isin(np.arange(8 * sets.bits.shape[1]), targets), bitorder="little")
    return replace(level, survey=replace(level.survey, visibility=replace(sets, bits=sets.bits & mask)))


@pytest.mark.parametrize("removes", [False, True])
def test_a_sound_walk_passes(run, removes):
    result = run(remove_unseen=removes, instancing="never" if removes else "always")
    assert result.report["verify"][-1] == {"subject": "the walk", "faults": [], "different_pixels": 0}
    assert (result.status, result.report.get("culling", {}).get("removed", 0) >= 12) == ("done", removes)


def test_a_part_that_is_hidden_in_sight_fails(run):
    result = run(lambda level: seeing_only(level, [0, *range(level.survey.visibility.zones.first, 999)]))
    assert re.search(r"Verification of the walk failed: an eye at .* would miss Room", result.error)
    assert not result.job.stem.with_suffix(".glb").exists()


def test_a_kept_object_that_is_hidden_in_sight_fails(run):
    assert "would miss Chest." in run(
        lambda level: seeing_only(level, range(level.survey.visibility.zones.first))).error


def test_a_triangle_that_is_removed_in_sight_fails(run):
    def spoil(level):
        culled = np.union1d(level.survey.culled, np.flatnonzero(of_crate(level)))
        return replace(level, survey=replace(level.survey, culled=culled))

    assert "would miss Crate." in run(spoil, remove_unseen=True).error


@pytest.mark.parametrize(("name", "spoiled", "fault"), [
    ("coded_sets", lambda bits: coded_sets(0 * bits), "would miss"),
    ("coded_sets", lambda bits: coded_sets(bits)[:-1], "The visible sets cannot be read"),
    ("_entry", lambda batch: {"parts": [[1, 0]]}, "The visible sets do not fit Batch_001")])
def test_the_sets_are_read_from_their_file(run, monkeypatch, name, spoiled, fault):
    monkeypatch.setattr(visibility, name, spoiled)
    assert fault in run().error
