import importlib

import bpy
import numpy as np
import pytest


def contents():
    return sorted((item.name, item.type, np.round(item.location, 3).tolist()) for item in bpy.context.scene.objects)


@pytest.mark.parametrize("name", ["street", "crypt", "island", "castle"])
def test_a_saved_scene_is_what_its_script_makes(root, tmp_path, monkeypatch, name):
    monkeypatch.syspath_prepend(root / "sample_scenes")
    monkeypatch.setattr("samples.baking.bake", lambda objects, path: None)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "made.blend"))
    importlib.import_module(f"samples.{name}").build()
    made = contents()

    bpy.ops.wm.open_mainfile(filepath=str(root / "sample_scenes" / f"{name}.blend"))
    assert contents() == made
    assert tuple(bpy.data.version)[:2] <= (4, 3)
    assert all(image.filepath.startswith("//") and image.size[0] for image in bpy.data.images)


def test_the_street_has_light_in_every_tile_and_no_tiles_overlap(root):
    bpy.ops.wm.open_mainfile(filepath=str(root / "sample_scenes/street.blend"))
    image = bpy.data.images.load(bpy.context.scene["drawless_settings"]["lightmaps"][0])
    light = np.array(image.pixels[:]).reshape(*image.size, 4)[..., 0]
    owners = np.zeros(light.shape)
    baked = [item for item in bpy.data.objects if "lightmap_index" in item]
    for item in baked:
        width, height, x, y = np.round(np.array(item["lightmap_scale_offset"]) * len(light)).astype(int)
        owners[y:y + height, x:x + width] += 1
        assert light[y:y + height, x:x + width].max() > 0.2
        assert tuple(item.data.uv_layers[1].data[0].uv) != tuple(item.data.uv_layers[1].data[1].uv)
    assert len(baked) > 30
    assert owners.max() == 1


def test_the_samples_stay_small(root):
    assert sum(path.stat().st_size for path in (root / "sample_scenes").rglob("*")
               if not path.name.startswith("gallery")) < 5_000_000
