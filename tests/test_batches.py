"""The cap, the cells and the orders, as the exported files hold them."""

import numpy as np
import pytest
from builders import (
    ENGINE_FORMATS,
    FORMATS,
    add,
    analyze,
    camera,
    cube,
    export,
    feed,
    grid,
    image,
    material,
    mesh,
    principled,
    quad,
    textured,
)
from shown import assert_same_triangles, shown
from solids import WEDGE

from drawless.errors import DrawlessError


def build_field():
    """Scattered props with two materials, and one bumpy ground with custom normals that is over the cap."""
    random, materials = np.random.default_rng(1), [material("A"), material("B")]
    data = mesh(WEDGE, materials)
    for _ in range(60):
        add("Prop", data, random.uniform(-20, 20, 3), rotation=random.uniform(0, 6, 3))
    points, faces = grid(20, 20)
    ground = mesh(([(x, y, random.uniform(0, 0.02)) for x, y, _ in points], faces), materials[:1])
    ground.shade_smooth()
    ground.normals_split_custom_set_from_vertices([(0.6, 0, 0.8)] * len(points))
    add("Ground", ground, scale=(30, 30, 30))


def distances(batch, eye, name):
    return np.linalg.norm(batch.centroids[batch.materials == name] - eye, axis=1)


@pytest.mark.parametrize("sort", ["auto", "exact", "none"])
def test_cap_and_orders_hold_in_the_files(tmp_path, sort):
    build_field()
    eye, source = (3, -4, 5), shown()
    result = export(tmp_path, *FORMATS, max_vertices=200, sort=sort, viewpoint=eye)
    order = {batch.name: batch.centroids for batch in result.read("glb").meshes}
    for extension in FORMATS:
        contents = result.read(extension)
        assert_same_triangles(contents, source)
        assert sum(batch.vertices for batch in contents.meshes) == result.report["after"]["vertices"]
        for batch in contents.meshes:
            assert batch.vertices <= 200
            assert batch.in_first_use_order
            assert np.allclose(batch.centroids, order[batch.name], atol=1e-4)
            assert np.count_nonzero(batch.materials[1:] != batch.materials[:-1]) == len(set(batch.materials)) - 1
            if sort == "exact":
                assert all((np.diff(distances(batch, eye, name)) > -1e-4).all() for name in "AB")


def test_no_sort_keeps_the_source_order(tmp_path):
    points, faces = grid(8, 8)
    add("Ground", mesh((points, np.random.default_rng(1).permutation(faces).tolist())))
    camera()
    assert np.allclose(export(tmp_path, sort="none").read("glb").meshes[0].centroids, shown().meshes[0].centroids)


def test_viewpoint_outranks_the_named_camera_and_that_the_scenes():
    cube()
    add("Other", None, (1, 0, 0), parent=add("Rig", None, (0, 2, 0)))
    camera(at=(7, 8, 9))
    assert analyze().report["viewpoint"] == [7, 8, 9]
    assert analyze(camera="Other").report["viewpoint"] == [1, 2, 0]
    assert analyze(camera="Other", viewpoint=(4, 5, 6)).report["viewpoint"] == [4, 5, 6]


def test_only_an_exact_sort_needs_a_viewpoint():
    cube()
    assert analyze().merged == [["Cube"]]
    with pytest.raises(DrawlessError, match="needs a viewpoint"):
        analyze(sort="exact")


def test_cells():
    for name, x in (("A", 1), ("B", 9), ("C", 11), ("D", -1)):
        cube(name, (x, 1, 1))
    assert analyze(cell_size=10).merged == [["A", "B"], ["C"], ["D"]]


def test_stacked_blended_quads(tmp_path):
    glass = material("Glass", alpha=0.5)
    for z in (1, 0, 2):
        quad(f"Pane{z}", (0, 0, z), glass)
    camera(at=(0.5, 0.5, 10))
    apart, merged = export(tmp_path, *ENGINE_FORMATS), export(tmp_path / "m", *ENGINE_FORMATS, merge_transparent=True)
    for extension in ENGINE_FORMATS:
        assert sorted(each.name for each in apart.read(extension).meshes) == ["Pane0", "Pane1", "Pane2"]
        (batch,) = merged.read(extension).meshes
        assert batch.centroids[:, 2].round().tolist() == [0, 0, 1, 1, 2, 2]


def test_blended_faces_of_a_mixed_object_stay_one_object_for_each_source(tmp_path):
    data = mesh(WEDGE, [material("Wall"), material("Glass", alpha=0.5)])
    for x in (0, 5):
        add("House", data, (x, 0, 0))
    meshes = export(tmp_path).read("glb").meshes
    assert sorted(each.materials.tolist() for each in meshes) == [["Glass"] * 2, ["Glass"] * 2, ["Wall"] * 4]


def test_clipped_faces_are_opaque():
    leaves = textured(image())
    step = feed(principled(leaves).inputs["Alpha"], "ShaderNodeMath", operation="ROUND")
    feed(step.inputs[0], "ShaderNodeTexImage", "Alpha", image=image())
    quad("A", material=leaves)
    quad("B", material=leaves)
    assert analyze().merged == [["A", "B"]]


def build_ring():
    """Heavy objects all around the origin, which fit into one batch."""
    data = mesh(grid(21, 21), [material("Stone")])
    for angle in np.linspace(0, 2 * np.pi, 80, endpoint=False):
        add("Slab", data, (60 * np.cos(angle), 60 * np.sin(angle), 0))


def test_a_batch_around_the_viewpoint_is_divided_for_frustum_culling(tmp_path):
    build_ring()
    source, result = shown(), export(tmp_path, viewpoint=(0, 0, 2))
    before, after = result.report["before"], result.report["after"]
    assert_same_triangles(result.read("glb"), source)
    assert 4 <= len(result.read("glb").meshes) == after["draw_calls"] <= 20
    assert before["triangles_in_view"] == pytest.approx(before["triangles"] * 0.3, rel=0.1)
    assert before["draw_calls_in_view"] == pytest.approx(24, abs=2)
    assert after["triangles_in_view"] < 0.4 * after["triangles"]
    assert after["draw_calls_in_view"] < 8


@pytest.mark.parametrize(("options", "divided"), [
    ({"viewpoint": (0, 0, 2), "divide": "never"}, False),
    ({"viewpoint": (0, 0, 2), "merge_transparent": True}, False),
    ({"viewpoint": (0, 0, 2), "merge_transparent": True, "divide": "always"}, True),
    ({"viewpoint": (0, 0, 2), "sort": "none"}, True),
    ({}, True),
    ({"merge_transparent": True}, False)])
def test_when_batches_are_divided(options, divided):
    build_ring()
    assert (analyze(**options).report["after"]["draw_calls"] > 1) == divided


def test_dividing_stays_within_the_draw_call_budget():
    build_ring()
    assert analyze(viewpoint=(0, 0, 2), max_draw_calls=3).report["after"]["draw_calls"] == 3


def test_nothing_is_divided_for_a_fixed_camera_that_sees_it_all():
    build_ring()
    report = analyze(cull_region=[camera(at=(0, 0, 400)).name]).report
    assert report["after"]["draw_calls"] == 1
    assert report["after"]["triangles_in_view"] == report["before"]["triangles_in_view"] == 64_000
