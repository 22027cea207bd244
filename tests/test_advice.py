"""Advice is held against following it, and each batch says why it is apart."""

import numpy as np
from builders import add, analyze, cube, export, grid, image, instance, light, material, mesh, prefab, quad, textured

from drawless.pages.summary import summary


def build_office():
    """Furniture in many colours, panes of glass, and a carpet whose texture tiles."""
    paints = [material(f"Paint {number}", (number / 30, 0.5, 0.2)) for number in range(28)]
    glass, carpet = material("Glass", alpha=0.3), mesh(grid(5, 5), [textured(image())])
    carpet.uv_layers[0].uv.foreach_set("vector", np.ravel([8 * each.vector for each in carpet.uv_layers[0].uv]))
    add("Carpet", carpet, scale=(30, 30, 1))
    for number in range(200):
        cube("Desk", (number % 20 * 1.5, number // 20 * 3, 0.5), paints[number % 28])
    for number in range(24):
        quad("Pane", (number, 5, 2), glass)


def assert_holds(advice, **options):
    assert analyze(**options, **advice["settings"]).report["after"][advice["figure"]] == advice["estimate"]


def test_an_office_is_told_of_the_atlas_and_the_glass():
    build_office()
    report = analyze(viewpoint=(10, 10, 1.7)).report
    assert [(each["settings"], each["now"]) for each in report["advice"]] == [
        ({"materials": "atlas", "merge_transparent": True}, 53), ({"materials": "atlas"}, 53),
        ({"merge_transparent": True}, 53)]
    for each in report["advice"]:
        assert_holds(each, viewpoint=(10, 10, 1.7))
    assert "Advice: Set materials to atlas and merge-transparent to true. Draw calls: 53 to about 3." in summary(report)
    assert analyze(materials="atlas", merge_transparent=True).report["advice"] == []


def test_a_property_that_keeps_many_objects_is_named():
    for number in range(12):
        cube("Rock", (number * 2, 0, 0), asset_id=number)
    cube("Chest", loot=1, amount=2)
    (advice,) = analyze().report["advice"]
    assert advice["settings"] == {"ignore_property": ["asset_id"]}
    assert_holds(advice)


def test_each_batch_says_why_it_is_apart():
    for number in range(3):
        cube("Wall", (number * 2, 0, 0))
    quad("Sign", layer=3)
    add("Window", mesh(materials=[material("Frame"), material("Glass", alpha=0.3)]), layer=3)
    assert sorted({each["apart"] for each in analyze(max_vertices=50).report["batches"]}) == [
        "it differs from Batch_001 in layer",
        "it is alpha-blended, and engines sort such objects one by one; it differs from Batch_001 in layer",
        "together with another, it would pass the vertex cap"]


def test_kept_lights_count_as_the_file_holds_them(tmp_path):
    torch = prefab("Torch")
    cube("Stick", into=torch)
    light(into=torch)
    for number in range(5):
        instance("Torch", torch, (number * 3, 0, 0))
    assert "Kept: not a mesh (5)" in summary(export(tmp_path).report)
