"""Impostors and the mipmaps of cutouts, in three.js and in Godot, against the full meshes at four times the size."""

import base64
import json

import numpy as np
import pytest
from engine_runs import EXTERNAL, imported_by_godot, run
from gltf_levels import Gltf
from PIL import Image
from plants import frond, grove

from drawless.core.texture.png import encode_png

SIDE, FERNS = 192, 144
RENDERERS = {"WebGL": ("three", "module"), "the oldest three.js": ("three-oldest", "module"),
             "WebGPU": ("three", "webgpu")}
PLANTS = {"hidden": ["Ground"], "target": [0, 1, 0], "fov": 14}
ABOVE = {"eye": [1, 150, 2], "target": [0, 0, 0], "fov": 14}
VIEWS = {"from a hill": PLANTS | {"eye": [80, 50, 120]}, "from above": PLANTS | ABOVE,
         "against the sun": PLANTS | {"eye": [-80, 50, -120]}, "as meshes": PLANTS | ABOVE | {"lods": False},
         "near": PLANTS | {"eye": [3, 2, 3], "fov": 60}, "lit ground": ABOVE, "shadows": ABOVE | {"shadows": True}}


def mean_colour(picture):
    return picture[..., :3].sum(axis=(0, 1)) / picture[..., 3].sum()


def shrunk(picture, side):
    return picture.reshape(side, len(picture) // side, side, -1, 4).mean(axis=(1, 3))


def redness(picture):
    return shrunk(picture, SIDE // 4)[..., :2].reshape(-1, 2) @ (1, -1)


def assert_alike(ours, theirs, colour=0.04):
    assert ours[..., 3].sum() == pytest.approx(theirs[..., 3].sum(), rel=0.12)
    assert mean_colour(ours) == pytest.approx(mean_colour(theirs), abs=colour)
    assert np.corrcoef(redness(ours), redness(theirs))[0, 1] > 0.7  # so each is turned and mirrored as its mesh is


@pytest.fixture(scope="module")
def web_level(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grove")
    grove(ground=True).optimized(folder, engine="three", lods=True, impostors=True)
    source = grove(ground=True)
    source.json["samplers"][0]["minFilter"] = 9729  # with mipmaps, even the large picture would lose its leaves
    source.write(folder / "true.glb")
    return folder


@pytest.fixture(scope="module", params=RENDERERS)
def seen(request, web_level, tool, node_modules):
    """By view: our costs and picture, and the true picture."""
    found = json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, web_level,
                           "impostors.compare", *RENDERERS[request.param], input=json.dumps({
                               "source": "/files/true.glb", "level": "/files/out/level.glb", "size": [SIDE, SIDE],
                               "views": list(VIEWS.values())})).stdout)
    return {name: (pair[0], *(shrunk(np.frombuffer(base64.b64decode(each["pixels"]), np.uint8).reshape(side, side, 4),
                                     SIDE) / 255 for each, side in zip(pair, (SIDE, 4 * SIDE))))
            for name, pair in zip(VIEWS, found)}


@pytest.mark.parametrize("view", ["from a hill", "from above", "against the sun"])
def test_far_plants_are_one_draw_of_cards_that_look_like_them(seen, view):
    costs, ours, theirs = seen[view]
    assert costs["draws"] == 1 and costs["triangles"] <= 2 * FERNS
    assert_alike(ours, theirs)


def test_near_plants_are_meshes_and_far_meshes_keep_their_leaves(seen):
    assert seen["near"][0]["triangles"] > 2 * FERNS < seen["as meshes"][0]["triangles"]
    _, ours, theirs = seen["as meshes"]
    assert 0.9 < ours[..., 3].sum() / theirs[..., 3].sum() < 1.3


def test_cards_cast_shadows(seen):
    assert seen["shadows"][0]["triangles"] <= 4 * FERNS + 4
    ours, theirs = (shrunk(seen["lit ground"][side] - seen["shadows"][side], SIDE // 4)[..., 2] for side in (1, 2))
    assert ours.sum() == pytest.approx(theirs.sum(), rel=0.3)
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.8


@pytest.mark.parametrize("lods", [True, False])
def test_mipmaps_change_only_with_lods_and_for_an_image_with_one_cutoff(tool, node_modules, tmp_path, lods):
    level, cut = Gltf(), {"alphaMode": "MASK"}
    sharers = [{"Leaf": cut, "Bark": {}}, {"Net": cut, "Veil": {"alphaMode": "BLEND"}},
               {"Thick": cut | {"alphaCutoff": 0.1}, "Thin": cut | {"alphaCutoff": 0.9}}]
    for number, materials in enumerate(sharers):
        texture = level.texture(encode_png(frond(32 << number)), minFilter=9987)
        for name, alpha in materials.items():
            paint = level.material(name, texture=texture, **alpha)
            level.node(name, level.mesh(level.primitive(paint)), translation=[0, 0, len(level.json["materials"])])
    level.optimized(tmp_path, engine="three", lods=lods)
    found = json.loads(run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, tmp_path,
                           "impostors.coveredMaterials", input=json.dumps("/files/out/level.glb")).stdout)
    assert found == {"Leaf": lods, "Bark": lods, "Net": False, "Veil": False, "Thick": False, "Thin": False}


def test_godot_draws_far_multimeshes_as_cards(tool, tmp_path_factory):
    project = tmp_path_factory.mktemp("godot grove")
    (project / "project.godot").write_text("config_version=5\n")
    grove().optimized(project, engine="godot", lods=True, impostors=True)
    # Unshaded, since Godot lights a mirrored two-sided mesh from the wrong side, in a plain import too.
    far = [{"eye": eye, "target": [0, 1, 0], "fov": 7, "size": [SIDE] * 2, "unshaded": True}
           for eye in ([160, 100, 240], [2, 300, 4])]
    near = {"eye": [3, 3, 3], "target": [0, 1, 0], "fov": 30, "size": [SIDE] * 2}
    views = [far[1] | {"unshaded": False}, near, near | {"cards": False}, *far, far[1] | {"cards": False},
             *(each | {"cards": False, "mipmaps": False, "size": [4 * SIDE] * 2} for each in far)]
    (project / "views.json").write_text(json.dumps(views))
    godot = imported_by_godot(tool("godot"), project, tmp_path_factory.mktemp("home"))
    printed = godot("--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--quit-after", 100, "--script",
                    EXTERNAL / "godot/views.gd", "--", project, "out/level.glb", project / "views.json",
                    within=(tool("xvfb-run"), "-a"))
    assert json.loads(printed.partition("ANSWER ")[2].splitlines()[0])[3:5] == [1, 1]
    lit, close, close_meshes, hill, above, meshes, true_hill, true_above = (
        shrunk(np.asarray(Image.open(project / f"{number}.png")) / 255, SIDE) for number in range(len(views)))
    assert_alike(hill, true_hill, 0.12)  # this renderer takes the colours of vertices for sRGB
    assert_alike(above, true_above, 0.12)
    assert 0.4 < mean_colour(lit)[1] / mean_colour(above)[1] < 0.95
    assert meshes[..., 3].sum() > 0.8 * true_above[..., 3].sum()
    assert np.array_equal(close, close_meshes)
