"""What a walk takes from a glTF input: its starts, and the travel of lifts."""

import numpy as np
import pytest
from gltf_levels import Gltf
from solids import CUBE

from drawless.errors import DrawlessError
from drawless.formats.gltf.reading import read_gltf
from drawless.model.progress import completed
from drawless.settings import read_settings
from drawless.steps.walk import walk


def yard():
    """A floor of 4 by 4 m, and a mesh that marks a start on it."""
    file = Gltf()
    corners = [CUBE[0][face[corner]] for face in CUBE[1] for corner in (0, 1, 2, 0, 2, 3)]
    cube = file.mesh({"attributes": {"POSITION": file.add_accessor(np.float32(corners), bounded=True)}})
    file.node("Floor", cube, translation=[0, -0.5, 0], scale=[4, 1, 4])
    file.node("Spawn", cube, parent=file.node("Markers", x=1), translation=[0, 1, -1], scale=[0.6, 2, 0.6])
    return file, cube


def walked(file, **options):
    settings = read_settings({"walk_from": "Spawn", **options})
    return completed(walk(read_gltf(file, settings).scene, settings))


def test_a_start_stays_and_its_mesh_is_not_in_the_way():
    level = walked(yard()[0])
    assert level.entry["starts"] == [[1, 1, 1]]
    assert level.space.highs.max() == pytest.approx(2.9, abs=0.1)
    kept = read_gltf(yard()[0], read_settings({"walk_from": "Spawn"})).scene.report["kept"]
    assert "Spawn" in [each["name"] for each in kept]


def test_a_wrong_name_gets_a_suggestion():
    with pytest.raises(DrawlessError, match=r"no object 'Spwan' to walk from\. Did you mean 'Spawn'"):
        walked(yard()[0], walk_from="Spwan")


@pytest.mark.parametrize(("interpolation", "width", "top"), [
    ("LINEAR", 2, 12), ("CUBICSPLINE", 2, 12), ("STEP", 0.2, 0)])
def test_a_lift_carries_all_the_way_if_it_is_wide_enough(interpolation, width, top):
    file, cube = yard()
    lift = file.node("Lift", x=3)
    file.node("Platform", cube, parent=lift, translation=[0, -0.1, 0], scale=[width, 0.2, width])
    keys = np.array([(3, 0, 0), (3, 12, 0)])
    file.clip({"node": lift, "path": "translation"}, [0, 1], keys.repeat(3, axis=0) * np.tile([0, 1, 0], 2)[:, None]
              if interpolation == "CUBICSPLINE" else keys, interpolation)
    assert walked(file).space.highs.max() == pytest.approx(top + 2.9, abs=0.1)
