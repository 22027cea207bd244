"""Where faces of one mesh lie on each other, the later one shows. So their order must survive every sort."""

import numpy as np
import pytest
from builders import ENGINE_FORMATS, add, export, grid, material, mesh


def painted_over(materials):
    """A bumpy floor, then the same faces again in a shuffled order. U is 0 on the first layer and 1 on the second."""
    points, faces = grid(40, 40)
    points = [(9 * x, 9 * y, np.sin(9 * x)) for x, y, _ in points]
    again = np.random.default_rng(1).permutation(faces) + len(points)
    data = mesh((points + points, faces + again.tolist()), materials)
    data.shade_smooth()
    data.uv_layers[0].uv.foreach_set("vector", np.repeat([0.0, 1.0], 8 * len(faces)))
    data.polygons.foreach_set("material_index", np.repeat([0, len(materials) - 1], len(faces)).astype(np.intc))
    return data


@pytest.mark.parametrize("options", [{}, {"sort": "exact"}, {"keep": ["Floor"]}, {"merge_transparent": True}])
@pytest.mark.parametrize("slots", [1, 2])
def test_the_face_that_came_last_still_does(tmp_path, options, slots):
    paints = [material(name, alpha=0.5 if "merge_transparent" in options else 1) for name in ("Under", "Over")[:slots]]
    add("Floor", painted_over(paints))
    add("Sign", mesh(materials=paints[-1:]), (0, -9, 3))  # draws the second material towards the eye
    result = export(tmp_path, *ENGINE_FORMATS, viewpoint=(1, -9, 5), divide="never", **options)
    for extension in ENGINE_FORMATS:
        meshes = result.read(extension).meshes
        last = {tuple(centre): u for each in meshes
                for centre, u in zip(each.centroids.round(3), each.uvs[0][:, 0, 0]) if centre[1] > -1}
        assert len(last) == 2 * 39 * 39 and set(last.values()) == {1}, extension


@pytest.mark.parametrize("options", [{"divide": "always"}, {"max_vertices": 4000}, {"max_vertices": 2000}])
def test_they_stay_in_one_batch_or_a_warning_says_so(tmp_path, options):
    under, over = material("Under"), material("Over", (1, 0, 0))
    add("Floor", painted_over([under, over]))
    for number in range(8):  # they draw the two materials to opposite sides
        hill = mesh(grid(*[70 if "divide" in options else 20] * 2), [(under, over)[number % 2]])
        add("Hill", hill, ((-1) ** number * (40 + number), 0, 0)).data.shade_smooth()
    result = export(tmp_path, viewpoint=(1, -9, 5), **options)
    if options.get("max_vertices") == 2000:
        assert "Faces of Floor lie on each other" in result.report["warnings"][0]
    else:
        assert not result.report["warnings"]
        assert sum("Floor" in batch["sources"] for batch in result.report["batches"]) == 1 < len(result.merged)
