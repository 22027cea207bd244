"""Check budgets: compare the measured level with the settings' budgets. formats/sizes.py checks the download."""

from ..model.report import costliest_images, view_text
from ..model.stages import Measured
from ..settings import Settings

SHADOW_NOTE = "Shadows count for each light that has them switched on."


def check_budgets(level: Measured, settings: Settings) -> Measured:
    """Adds a sentence to the report's `problems` for each exceeded budget. For a view, it says where and why."""
    figures, memory = level.report["after"], []
    budgets = [
        (figures["draw_calls"], settings.max_draw_calls, "draw calls", "max-draw-calls", ""),
        (figures["triangles"], settings.max_triangles, "triangles", "max-triangles", ""),
        (figures["vertices"], settings.max_total_vertices, "GPU vertices", "max-total-vertices", "")]
    if settings.max_texture_memory and figures.get("texture_bytes", 0) > settings.max_texture_memory * 1e6:
        left = "Left at the smallest sizes" if settings.fit_textures else "fit-textures can lower that. The largest"
        memory = [f"Over budget: {figures['texture_bytes']:,} bytes of textures on the GPU, and max-texture-memory is "
                  f"{settings.max_texture_memory:g} MB. {left}: {costliest_images(level.report)}."]
    if views := level.report.get("views"):
        shadows = " with their shadow passes" * ("shadow_triangles" in figures)
        lead = f" {SHADOW_NOTE} Without them, the worst view is" if shadows else " That is"
        budgets += [
            (figures.get("most_draw_calls_with_shadows", figures["most_draw_calls_in_view"]), settings.max_view_draws,
             f"draw calls in view{shadows}", "max-view-draws",
             f"{lead} {view_text(views['worst_draw_calls'], 'draw_calls')}"),
            (figures.get("most_triangles_with_shadows", figures["most_triangles_in_view"]), settings.max_view_triangles,
             f"triangles in view{shadows}", "max-view-triangles",
             f"{lead} {view_text(views['worst_triangles'], 'triangles')}")]
    return level.reporting({"problems": [*(f"Over budget: {count:,} {what}, and {name} is {budget:,}.{where}"
                                           for count, budget, what, name, where in budgets if 0 < budget < count),
                                         *memory]})
