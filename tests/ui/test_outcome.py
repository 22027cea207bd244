import bpy
import pytest
from builders import camera, cube, material

from drawless.ui.findings import findings_for

ops = bpy.ops.drawless


@pytest.fixture
def office(scene):
    camera(at=(0, -30, 0))
    for number in range(24):
        cube(f"Desk {number}", (number - 12, 0, 0), material(f"Paint {number}", (number / 24, 0.5, 0.5)))
    return scene


def test_applied_advice_gains_what_it_said(office):
    ops.analyze()
    advice = findings_for(office).report["advice"][0]
    assert ops.apply_advice(index=0) == {"FINISHED"} and office.drawless.materials == "atlas"
    assert ops.apply_advice(index=3) == {"CANCELLED"}
    ops.analyze()
    assert findings_for(office).report["after"]["draw_calls"] == advice["estimate"] < advice["now"]


def test_a_missed_budget_shows_after_any_run_with_its_place(office, tmp_path):
    office.drawless.max_view_draws = 5
    ops.optimize()
    assert "max-view-draws is 5" in findings_for(office).report["problems"][0]
    with pytest.raises(RuntimeError, match="Over budget"):
        ops.export(filepath=str(tmp_path / "office.glb"))
    findings = findings_for(office)
    assert findings.title == "Not written" and findings.report["advice"] and not list(tmp_path.glob("*.glb"))
    ops.show_worst_view(figure="draw_calls")
    assert bpy.context.scene.cursor.location[:] == pytest.approx((0, -30, 0))


def test_an_export_shows_all_four_costs(office, tmp_path):
    ops.export(filepath=str(tmp_path / "office.glb"))
    assert [cost.label for cost in findings_for(office).costs] == [
        "Download", "GPU buffers", "Draws in view", "Tris in view"]
