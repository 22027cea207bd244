"""Check budgets: compare the measured level with the settings' budgets. formats/sizes.py checks the download."""

from ..model.budgets import with_miss
from ..model.report import costliest_images, view_text
from ..model.stages import Measured
from ..settings import Settings

SHADOW_NOTE = "Shadows count for each light that has them switched on."


def check_budgets(level: Measured, settings: Settings) -> Measured:
    """Adds a sentence to the report for each exceeded budget. For a view, it says where and why."""
    report, figures = level.report | {"problems": []}, level.report["after"]
    budgets = [(figures["draw_calls"], "max_draw_calls", "draw calls", ""),
               (figures["triangles"], "max_triangles", "triangles", ""),
               (figures["vertices"], "max_total_vertices", "GPU vertices", "")]
    if views := report.get("views"):
        shadows = " with their shadow passes" * ("shadow_triangles" in figures)
        lead = f" {SHADOW_NOTE} Without them, the worst view is" if shadows else " That is"
        budgets += [
            (figures.get("most_draw_calls_with_shadows", figures["most_draw_calls_in_view"]), "max_view_draws",
             f"draw calls in view{shadows}", f"{lead} {view_text(views['worst_draw_calls'], 'draw_calls')}"),
            (figures.get("most_triangles_with_shadows", figures["most_triangles_in_view"]), "max_view_triangles",
             f"triangles in view{shadows}", f"{lead} {view_text(views['worst_triangles'], 'triangles')}")]
    for count, name, what, where in budgets:
        if 0 < getattr(settings, name) < count:
            report = with_miss(report, settings, name, f"{count:,} {what}", where)
    if 0 < settings.max_texture_memory * 1e6 < figures.get("texture_bytes", 0):
        left = ("fit-textures can lower that. The largest" if not settings.fit_textures else
                "The largest" if "max_texture_memory" in settings.by_preset else "Left at the smallest sizes")
        report = with_miss(report, settings, "max_texture_memory",
                           f"{figures['texture_bytes']:,} bytes of textures on the GPU",
                           f" {left}: {costliest_images(report)}.")
    return level.reporting(report)
