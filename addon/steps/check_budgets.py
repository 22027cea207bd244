"""Check budgets: compare the measured level with the settings' budgets. formats/sizes.py checks the download."""

from ..model.report import view_text
from ..model.stages import Measured
from ..settings import Settings


def check_budgets(level: Measured, settings: Settings) -> Measured:
    """Adds a sentence to the report's `problems` for each exceeded budget. For a view, it says where and why."""
    figures = level.report["after"]
    budgets = [
        (figures["draw_calls"], settings.max_draw_calls, "draw calls", "max-draw-calls", ""),
        (figures["triangles"], settings.max_triangles, "triangles", "max-triangles", ""),
        (figures["vertices"], settings.max_total_vertices, "GPU vertices", "max-total-vertices", "")]
    if views := level.report.get("views"):
        budgets += [
            (figures["most_draw_calls_in_view"], settings.max_view_draws, "draw calls in view", "max-view-draws",
             f" That is {view_text(views['worst_draw_calls'], 'draw_calls')}"),
            (figures["most_triangles_in_view"], settings.max_view_triangles, "triangles in view", "max-view-triangles",
             f" That is {view_text(views['worst_triangles'], 'triangles')}")]
    return level.reporting({"problems": [f"Over budget: {count:,} {what}, and {name} is {budget:,}.{where}"
                                         for count, budget, what, name, where in budgets if 0 < budget < count]})
