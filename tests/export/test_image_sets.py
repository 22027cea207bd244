"""UDIM sets and image sequences travel with the output."""

import shutil

import bpy
import numpy as np
import pytest
from builders import FORMATS, export, image, quad, textured

from drawless.blender.dependencies import dependencies
from drawless.errors import DrawlessError

SETS = {"TILED": ("old wall.<UDIM>.png", ["old wall.1001", "old wall.1002"]),
        "UVTILE": ("wall_<UVTILE>.png", ["wall_u1_v1", "wall_u2_v1"]),
        "SEQUENCE": ("fire 2_001.png", ["fire 2_001", "fire 2_002"])}


def image_set(folder, kind, shade):
    pattern, names = SETS[kind]
    folder.mkdir(parents=True)
    for name in (*names, "other_001"):
        bpy.data.images.remove(image(name, np.full((2, 2, 4), shade), folder))
    made = bpy.data.images.new("Set", 2, 2, tiled=kind != "SEQUENCE")
    if kind == "SEQUENCE":
        made.source = kind
    else:
        made.tiles.new(1002)
    made.filepath = str(folder / pattern)
    made.reload()
    return made, [folder / f"{name}.png" for name in names]


@pytest.mark.parametrize(("kind", "packed"), [*((kind, False) for kind in SETS), ("TILED", True)])
def test_sets_of_one_name_are_found_after_the_folder_moves(tmp_path, kind, packed):
    contents = []
    for shade in (0.25, 0.75):
        picture, files = image_set(tmp_path / "source" / str(shade), kind, shade)
        contents += [path.read_bytes() for path in files]
        quad(material=textured(picture))
        assert dependencies(tmp_path / "level.blend").issuperset(files)
        if packed:
            picture.pack()
    before = [each.filepath for each in bpy.data.images]
    result = export(tmp_path / "out", *FORMATS)
    assert [each.filepath for each in bpy.data.images] == before
    shutil.rmtree(tmp_path / "source")
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    result.stem = moved / "level"
    assert sorted(path.read_bytes() for path in (moved / "level.textures").iterdir()) == sorted(contents)
    assert len(result.read("glb").raw["images"]) == 2
    for extension in ("fbx", "obj"):
        assert {(moved / path).read_bytes() for path in result.read(extension).images} == set(contents), extension
    result.read("blend")
    for each in bpy.data.images:
        each.source = "FILE" if kind == "SEQUENCE" else each.source  # only a render loads a frame
    assert sorted(round(each.pixels[3] * 4) for each in bpy.data.images) == [1, 3]


def test_a_missing_tile_stops_nothing(tmp_path):
    picture, files = image_set(tmp_path / "source", "TILED", 0.5)
    files[0].unlink()
    quad(material=textured(picture))
    result = export(tmp_path / "out", *FORMATS)
    assert [len(result.read(extension).all("positions")) for extension in FORMATS] == [2] * 4


def tiles_of(raw):
    """That of each primitive of a GLB."""
    textures = [raw["materials"][each["material"]]["pbrMetallicRoughness"]["baseColorTexture"]["index"]
                for mesh in raw["meshes"] for each in mesh["primitives"]]
    return [raw["images"][raw["textures"][each]["source"]]["name"][-4:] for each in textures]


def test_each_triangle_in_a_glb_shows_the_tile_of_its_centre(tmp_path):
    wall = quad(material=textured(image_set(tmp_path / "source", "TILED", 0.5)[0]))
    wall.data.uv_layers[0].uv.foreach_set("vector", [0, 0, 2, 0, 2, 1, 0, 1])
    glb = export(tmp_path).read("glb")
    raw = glb.raw
    tiles = tiles_of(raw)
    assert dict(zip(tiles, glb.meshes[0].uvs[0].mean(axis=1)[:, 0])) == pytest.approx({"1001": 2 / 3, "1002": 1 / 3})
    assert [] not in raw.values()


def test_each_tile_keeps_its_faces_in_a_glb(tmp_path):
    wall = textured(image_set(tmp_path / "source", "TILED", 0.5)[0], "Wall")
    for tile in (0, 1):
        for corner in quad(at=(3 * tile, 0, 0), material=wall).data.uv_layers[0].data:
            corner.uv = corner.uv.x / 4 + 0.5 + tile, corner.uv.y / 4 + 0.5
    contents = export(tmp_path / "out", "glb").read("glb")
    assert tiles_of(contents.raw) == ["1001", "1002"]
    assert [each.centroids[:, 0].min() > 2 for each in contents.meshes] == [False, True]


def unsaved_set():
    made = bpy.data.images.new("Set", 2, 2, tiled=True)
    made.tiles[0].generated_color = 1, 0, 0, 1
    made.tiles.new(1002)  # it stays unfilled
    quad(material=textured(made))
    return made


def test_a_generated_set_that_was_never_saved_is_written(tmp_path):
    picture = unsaved_set()
    result = export(tmp_path, *FORMATS)
    assert not picture.filepath and picture.pixels[:4] == (1, 0, 0, 1)
    assert tiles_of(result.read("glb").raw) == ["1001"]
    for extension in ("fbx", "obj"):
        [path] = result.read(extension).images
        assert bpy.data.images.load(str(tmp_path / path)).pixels[:4] == (1, 0, 0, 1)


def test_a_painted_set_that_was_never_saved_is_refused_by_name(tmp_path):
    picture = unsaved_set()
    picture.pixels[1] = 1
    with pytest.raises(DrawlessError, match="Set is painted"):
        export(tmp_path, "glb")
    assert picture.is_dirty and picture.pixels[:4] == (1, 1, 0, 1)
