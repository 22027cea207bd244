"""Streams that the add-on has never heard of go through the whole pipeline."""

import numpy as np
import pytest
from levels import level_of, matrix, mesh_data, optimized, source
from solids import CUBE

from drawless.core.mesh.streams import Stream
from drawless.model.materials import MaterialData

FLOW = Stream("_FLOW", "tangent", (1, 0, 0, 1))
ID = Stream("_PART", "plain", (0,))
LARGE = 2**30 + 1  # which a float32 would round
PLACES = [matrix(), matrix((9, 0, 0), 1, (1, 2, 3)), matrix((0, 9, 0), 2, (-1, 2, 1), axis=(1, 1, 0))]
DIRECTIONS = np.array(CUBE[0], np.float32) / np.sqrt(0.75, dtype=np.float32)


def by_point(points, faces):
    return {FLOW: np.insert(DIRECTIONS[points], 3, 1, axis=1), ID: (points[:, None] + LARGE).astype(np.int32)}


@pytest.mark.parametrize("options", [{}, {"max_vertices": 5}, {"materials": "atlas"}, {"sort": "none"}])
def test_a_tangent_and_an_id_stay_with_their_vertex(options):
    mesh = mesh_data(slots=2, smooth=True, streams=by_point)
    materials = MaterialData("Oak"), MaterialData("Granite")
    level = level_of(*((source(f"Box {number}", mesh, materials), each) for number, each in enumerate(PLACES)),
                     **options)
    seen = set()
    for batch in optimized(level, **options).batches:
        streams = batch.geometry.streams
        assert streams[ID].dtype == np.int32
        for position, flow, (point,) in zip(batch.geometry.positions + batch.origin, streams[FLOW],
                                            streams[ID] - LARGE):
            (number,) = (n for n, each in enumerate(PLACES)
                         if np.allclose((each @ (*CUBE[0][point], 1))[:3], position, atol=1e-5))
            direction = PLACES[number][:3, :3] @ DIRECTIONS[point]
            assert flow == pytest.approx([*direction / np.linalg.norm(direction), -1 if number == 2 else 1], abs=1e-5)
            seen.add((number, point))
    assert len(seen) == 24


def test_corners_that_differ_only_in_a_new_stream_are_not_welded():
    def vertices(streams):
        return len(level_of((source("Box", mesh_data(smooth=True, streams=streams)), matrix())).world.positions)

    assert vertices(by_point) == 8
    assert vertices(lambda points, faces: {ID: (faces[:, None] + LARGE).astype(np.int32)}) == 24


def test_a_mesh_that_lacks_a_stream_stays_apart_and_does_not_get_it():
    level = level_of((source("With", mesh_data(streams=by_point)), matrix()), (source("Without"), matrix((9, 0, 0))))
    assert {batch.sources[0].name: {FLOW, ID} & batch.geometry.streams.keys()
            for batch in optimized(level).batches} == {"With": {FLOW, ID}, "Without": set()}
