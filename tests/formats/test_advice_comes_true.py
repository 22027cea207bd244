"""Every piece of advice is followed, and held to the rule. benchmarks/advice.py does the same for any level."""

import numpy as np
import pytest
from detailed import primitive_of, ring
from gltf_levels import Gltf
from halls import halls, hill
from plants import grove
from solids import BOX
from textured import add_wall, clouds, file_of, named

from drawless.formats import download_advice
from drawless.model import advice as rules

THREE = {"engine": "three"}


def photo(kind, side=256, **options):
    """A wall whose image has broad patches and fine grain."""
    level, texels = Gltf(), clouds(0, side, feature=20) + clouds(1, side, (20, 20, 20), 7, 2)
    add_wall(level, 0, texture=named(level, "Stone", file_of(texels, kind, **options)))
    return level


def rings():
    level = Gltf()
    mesh = level.mesh(primitive_of(level, ring(40)))
    for number in range(9):
        level.node("Ring", mesh, translation=[10 + 8 * number, 0, 3 * (number % 3)])
    return level


def terrain():
    level = Gltf()
    level.node("Hill", level.mesh(hill(level, 90, level.material("Grass"))), scale=[200, 40, 200])
    return level


def add_room(level, x, z, side):
    box = level.primitive(level.material("Wall", doubleSided=True), POSITION=BOX.reshape(-1, 3), NORMAL=None,
                          TEXCOORD_0=None)
    level.node("Room", level.mesh(box | {"indices": level.add_indices(np.arange(36), 36)}), translation=[x, 1.4, z],
               scale=[side, 3, side])


def rooms():
    level = Gltf()
    mesh = level.mesh(primitive_of(level, ring(16)))
    for x, z in 5 * np.mgrid[:4, :4].reshape(2, -1).T.astype(float):
        add_room(level, x, z, 4.8)
        level.node("Ring", mesh, translation=[x, 1.4, z])
    return level


def props():
    level = Gltf()
    for number in range(20):
        level.node("Rock", level.mesh(), 3 * number, extras={"asset_id": number})
    return level


CASES = {
    "png": (lambda: photo("PNG", 640), {}, {"texture_format", "max_download", "max_texture_memory"}),
    "fine jpeg": (lambda: photo("JPEG", quality=100), {}, {"texture_format"}),
    "rings": (rings, THREE | {"viewpoint": (0, 0, 1)}, {"lods"}),
    "rings in Godot": (rings, {"engine": "godot", "viewpoint": (0, 0, 1)}, {"lods"}),
    "merged rings": (rings, {}, {"instancing", "compress"}),
    "terrain": (terrain, THREE | {"viewpoint": (0, 0, 18), "lod_error": 2}, {"lods"}),
    "rooms": (rooms, THREE | {"viewpoint": (0, 1.5, 1.5)}, {"walk_start"}),
    "props": (props, {}, {"ignore_property"}),
    "halls": (halls, THREE | {"viewpoint": (-9, 0, 1.5)}, {"lods"}),
}


@pytest.fixture(autouse=True)
def small_gains_count(monkeypatch):
    """So that the levels can be small."""
    for figure, gain in rules.LEAST_GAINS.items():
        monkeypatch.setitem(rules.LEAST_GAINS, figure, gain // 100 or gain)
    monkeypatch.setattr(rules, "MOST", 9)
    monkeypatch.setattr(download_advice, "LEAST_FITTED", 200_000)


@pytest.mark.parametrize("name", CASES)
def test_advice_comes_true(tmp_path, name):
    build, options, expected = CASES[name]
    given = [each for each in build().optimized(tmp_path, **options).report["advice"]
             if "materials" not in each["settings"]]  # an atlas needs Blender, and tests/test_advice.py has that
    assert expected <= {name for each in given for name in each["settings"]}
    figures = [build().optimized(tmp_path, **options | each["settings"]).report["after"][each["figure"]]
               for each in given]
    missed = [f"{each['title']}: {each['now']} to {figure}, not {each['estimate'] or each['at_most']}"
              for each, figure in zip(given, figures) if not rules.came_true(each, figure)]
    assert not missed, "\n".join(missed)


def test_webp_is_not_advised_for_jpegs_that_are_as_small(tmp_path):
    advice = photo("JPEG", quality=75).optimized(tmp_path).report["advice"]
    assert not any(each["figure"] == "gzip_bytes" for each in advice)


@pytest.mark.parametrize("viewpoint", [(3, 3, 1.7), (3, 3, 30), None])
def test_a_wood_is_promised_nothing_from_a_walk_even_from_a_hut(tmp_path, viewpoint):
    add_room(level := grove(ground=True), 3, -3, 4)
    advice = level.optimized(tmp_path, **THREE, viewpoint=viewpoint).report["advice"]
    assert all(each["settings"] and "walk_start" not in each["settings"] for each in advice)
