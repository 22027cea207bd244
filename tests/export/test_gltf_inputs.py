"""What Blender does for a glTF input spoils nothing that it does not touch."""

import bpy
import gltf_files
import numpy as np
import pytest
from builders import Result
from gltf_files import POINTS
from gltf_levels import Gltf, optimized
from lightmapped import light_reader

from drawless.core.texture.png import encode_png

BATCH = "Batch_001"
LAMP = {"type": "point", "intensity": 2000, "range": 12.5}


@pytest.fixture
def level():
    """Two textured walls, a door that swings, a lamp, and much that Blender's importer would lose."""
    level = Gltf()
    for x, shade in ((0, 40), (10, 220)):
        paint = level.material(f"Paint{x}", texture=level.texture(encode_png(np.full((4, 4, 3), shade, np.uint8))),
                               extensions={"KHR_materials_ior": {"ior": 2.4}})
        level.node(f"Wall{x}", level.mesh(level.primitive(paint, _ID=[x] * 4)), x)
    door = level.node("Door", level.mesh(level.primitive(level.material("Wood"))), 20,
                      extensions={"ACME_door": {"locked": True}})
    level.clip({"node": door, "path": "translation"}, [0, 0.7], [(20, 0, 0), (20, 1, 0)], "STEP")
    level.node("Lamp", translation=[1, 0.5, 2], extensions={"KHR_lights_punctual": {"light": 0}})
    level.json["extensions"] = {"KHR_lights_punctual": {"lights": [LAMP]}}
    level.json["asset"]["copyright"] = "CC BY 4.0"
    return level


def assert_untouched(out):
    assert out.json["extensions"]["KHR_lights_punctual"]["lights"] == [LAMP]
    assert out.json["asset"]["copyright"] == "CC BY 4.0"
    assert out.named("nodes", "Door")["extensions"] == {"ACME_door": {"locked": True}}
    assert out.json["animations"][0]["samplers"][0]["interpolation"] == "STEP"
    assert out.along_x(BATCH, "_ID") == [0, 10]
    assert all(out.json["materials"][each["material"]]["extensions"]["KHR_materials_ior"] == {"ior": 2.4}
               for each in out.primitives(BATCH))


def test_an_atlas(level, tmp_path):
    out = level.optimized(tmp_path, materials="atlas")
    assert_untouched(out)
    (primitive,) = out.primitives(BATCH)
    info = out.json["materials"][primitive["material"]]["pbrMetallicRoughness"]["baseColorTexture"]
    (tmp_path / "atlas.png").write_bytes(out.image_of(info))
    image = bpy.data.images.load(str(tmp_path / "atlas.png"))
    pixels, batch = np.reshape(image.pixels[:], (*image.size[:][::-1], 4)), out.read().batches[0]
    columns, rows = (batch.uvs[0].mean(axis=1) * image.size).astype(int).T
    assert np.allclose(pixels[rows, columns, 0] * 255, np.where(batch.centroids[:, 0] < 5, 40, 220), atol=2)


def test_a_bake(level, tmp_path):
    out = level.optimized(tmp_path, bake_lightmaps=True, lightmap_size=64, lightmap_samples=4)
    assert_untouched(out)
    light = light_reader(Result(out.path.with_suffix(""), out.report))
    near, far = (light((x, 0, 0.5), facing=(0, -1, 0)).mean() for x in (1, 11))
    assert near > 20 * far and near > 0.1


def test_a_camera_region(level, tmp_path):
    level.node("Behind", level.mesh(level.primitive(0, _ID=[5] * 4)), translation=[1, 0, 30])
    level.node("Zone", translation=[1, 0.5, 5])
    out = level.optimized(tmp_path, cull_region="Zone")
    assert_untouched(out)
    assert out.corners(BATCH, "POSITION")[:, 2].max() == 0


@pytest.mark.parametrize("extension", ["fbx", "obj"])
def test_other_formats_draw_the_same_and_name_what_they_lose(level, tmp_path, extension):
    out = level.optimized(tmp_path, "glb", extension)
    assert_untouched(out)
    glb, other = out.read(), out.read(extension)
    for name in (BATCH, "Door"):
        assert np.allclose(other.mesh(name).positions, glb.mesh(name).positions, atol=1e-5)
        assert np.allclose(other.mesh(name).uvs[0], glb.mesh(name).uvs[0], atol=1e-5)
        assert other.mesh(name).materials.tolist() == glb.mesh(name).materials.tolist()
    assert len(set(other.images)) == 2
    for lost, holder in (("ACME_door", "Door"), ("_ID", "Wall0"), ("copyright", "CC BY")):
        assert any(lost in warning and holder in warning for warning in out.report["warnings"])


def test_a_blend_file_holds_the_batches_and_the_kept_objects_of_one_scene(level, tmp_path):
    level.add("scenes", {"name": "Menu", "nodes": [logo := level.add("nodes", {"name": "Logo", "mesh": 0})]})
    level.clip({"node": logo, "path": "scale"}, [0], [(1, 2, 1)], name="Pulse")
    bpy.ops.wm.open_mainfile(filepath=str(level.optimized(tmp_path, "blend").path.with_suffix(".blend")))
    assert {item.name for item in bpy.context.scene.objects} == {BATCH, "Door", "Lamp"}
    assert bpy.data.objects["Door"].animation_data and "_ID" in bpy.data.objects[BATCH].data.attributes


@pytest.mark.parametrize("packed", [gltf_files.meshopt_parts, gltf_files.draco_parts])
def test_compressed_files_reach_every_format(tmp_path, packed):
    out = optimized(gltf_files.save(tmp_path / "level.glb", *packed(gltf_files.quad())), "glb", "fbx", "obj", "blend")
    for extension in ("glb", "fbx", "obj"):
        points = np.unique(out.read(extension).all("positions").reshape(-1, 3).round(2), axis=0)
        assert points.tolist() == np.unique(POINTS[:, [0, 2, 1]], axis=0).tolist()


def test_kept_meshes_that_differ_in_their_attributes_reach_fbx(level, tmp_path):
    level.node("Tree", level.mesh(level.primitive(_WIND=[(1, 2, 3)] * 4), level.primitive(0, _AGE=[1] * 4),
                                  level.primitive(1, _WIND=[1] * 4)), extras={"kind": "oak"})
    level.node("Bush", level.mesh(level.primitive(_WIND=[1] * 4, _AGE=[(1, 2)] * 4)), extras={"kind": "box"})
    assert len(level.optimized(tmp_path, "fbx").read("fbx").mesh("Tree").positions) == 6
