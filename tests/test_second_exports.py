"""A level is edited at random, and exported after each edit with the cache and without: the files must be equal.

DRAWLESS_SEEDS=0:20 runs those seeds in place of the usual one.
"""

import os
from random import Random

import bpy
import numpy as np
import pytest
from builders import add, animate, cube, export, feed, grid, image, light, mesh, principled, textured
from solids import CUBE

from drawless.blender.baking import CyclesBaker
from drawless.cache import store
from drawless.steps.images.coder import Coder

SEEDS = range(*map(int, os.environ.get("DRAWLESS_SEEDS", "0:1").split(":")))
OPTIONS = {"engine": "three", "walk_from": "PlayerStart", "lods": True, "impostors": True, "lod_error": 30,
           "bake_lightmaps": True, "lightmap_samples": 2, "lightmap_size": 64, "texture_format": "webp",
           "fit_textures": True, "max_texture_memory": 2.5, "max_download": 0.2, "stream": True}


def noise(seed):
    rough = np.random.default_rng(seed).random((24, 24, 3)).repeat(4, axis=0).repeat(4, axis=1)
    return np.dstack([rough, np.ones((96, 96))])


class House:
    """Two rooms with a door between them, a lamp in each, and a bumpy rug."""

    def __init__(self, folder, random):
        self.random = random
        self.images = [image(f"Picture{seed}", noise(seed), folder) for seed in range(3)]
        self.plaster, self.wool = textured(self.images[0], "Plaster"), textured(self.images[1], "Wool")
        feed(principled(self.plaster).inputs["Roughness"], "ShaderNodeTexImage", image=self.images[2])
        self.images[2].colorspace_settings.name = "Non-Color"
        for low, high in [((-5, -3, -1), (5, 3, 0)), ((-5, -3, 3), (5, 3, 4)), ((-5, -3, 0), (5, -2, 3)),
                          ((-5, 2, 0), (5, 3, 3)), ((-5, -2, 0), (-4, 2, 3)), ((4, -2, 0), (5, 2, 3))]:
            self.block("Wall", low, high)
        self.wall = self.block("Wall", (-0.2, -2, 0), (0.2, 0.5, 3))
        self.door = self.block("Door", (-0.1, 0.5, 0), (0.1, 2, 3))
        animate(self.door, (0, -1.4, 0))
        self.rug = add("Rug", mesh(grid(12, 12), [self.wool]), (2, -1, 0.02))
        self.rug.data.shade_smooth()
        self.chest = cube("Chest", (-3, 1, 0.2), self.wool, scale=(0.3,) * 3, gold=1)
        self.lamps, self.start = [light(at=(x, 0, 2.5)) for x in (-2, 2)], add("PlayerStart", at=(-2, -1, 1))

    def block(self, name, low, high):
        points = (np.array(CUBE[0]) > np.mean(CUBE[0], axis=0)) * np.subtract(high, low) + low
        return add(name, mesh((points.tolist(), CUBE[1]), [self.plaster]))

    def change_property(self):
        self.chest["gold"] += 1

    def move_door_clip(self):
        self.door.animation_data_clear()
        animate(self.door, (0, -self.random.uniform(1, 2), 0))

    def move_lamp(self):
        self.random.choice(self.lamps).location.y += self.random.uniform(-0.5, 0.5)

    def move_wall(self):
        self.wall.location.y -= self.random.uniform(0.1, 0.3)

    def move_chest(self):
        self.chest.location.x += self.random.uniform(0.1, 0.3)

    def move_start(self):
        self.start.location.x *= -1

    def bend_rug(self):
        self.random.choice(self.rug.data.vertices).co.z += 0.2

    def paint(self):
        picture = self.random.choice(self.images)
        picture.pixels = noise(self.random.randrange(100)).ravel()
        picture.save()

    def change_material(self):
        shader = principled(self.random.choice([self.plaster, self.wool]))
        shader.inputs["Metallic"].default_value = self.random.random()

    def add_crate(self):
        cube("Crate", (self.random.uniform(1, 3), 1.2, 0.3), self.wool, scale=(0.3,) * 3)


EDITS = [House.change_property, House.move_door_clip, House.move_lamp, House.move_wall, House.move_chest,
         House.move_start, House.bend_rug, House.paint, House.change_material, House.add_crate]


@pytest.fixture
def house(tmp_path, monkeypatch, request):
    monkeypatch.setenv("DRAWLESS_CACHE_SIZE", "500")
    monkeypatch.setattr(store, "own_folder", lambda name: tmp_path / name)
    bpy.context.scene.world = None
    return House(tmp_path, Random(getattr(request, "param", 0)))


def files(folder, **options):
    report = export(folder, **OPTIONS | options).report
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}, report


@pytest.mark.parametrize("house", SEEDS, indirect=True)
def test_the_files_are_those_of_a_run_without_the_cache(house, tmp_path):
    before = files(tmp_path / "first")
    for turn in range(2):
        for edit in house.random.sample(EDITS, 2):
            edit(house)
        warm, cold = files(tmp_path / f"warm{turn}"), files(tmp_path / f"cold{turn}", cache=False)
        assert warm == cold
        assert cold != before
        before = cold


def test_an_edit_repeats_only_the_work_that_it_touches(house, tmp_path, monkeypatch):
    done, bake, decode = set(), CyclesBaker.light, Coder.texels
    monkeypatch.setattr(CyclesBaker, "light", lambda *values: done.add("lightmap") or bake(*values))
    measure = CyclesBaker.light_at
    monkeypatch.setattr(CyclesBaker, "light_at", lambda *values: done.add("probes") or measure(*values))
    monkeypatch.setattr(Coder, "texels", lambda coder, picture: done.add(picture.name) or decode(coder, picture))

    def work_after(edit):
        edit(house)
        done.clear()
        export(tmp_path / "out", **OPTIONS | {"max_download": 0})
        return done

    assert len(work_after(lambda _: None)) == 5
    assert work_after(House.change_property) == set()
    assert not {"lightmap", "probes"} & work_after(House.move_door_clip)
    assert work_after(House.move_lamp) == {"lightmap", "probes"}
    house.images = house.images[1:2]
    assert work_after(House.paint) == {"lightmap", "probes", "Picture1"}
