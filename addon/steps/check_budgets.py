"""Check budgets: hold the measured level against the budgets in the settings."""


from ..model.level import Level
from ..settings import Settings


def check_budgets(level: Level, settings: Settings) -> Level:
    """The report's `problems` get a sentence for each budget that is exceeded."""
    figures = level.report["after"]
    budgets = (
        (figures["draw_calls"], settings.max_draw_calls, "draw calls", "max-draw-calls"),
        (figures["triangles"], settings.max_triangles, "triangles", "max-triangles"),
        (figures["vertices"], settings.max_total_vertices, "GPU vertices", "max-total-vertices"),
    )
    return level.reporting({"problems": [f"Over budget: {count:,} {what}, and {name} is {budget:,}."
                                         for count, budget, what, name in budgets if 0 < budget < count]})
