"""Words a missed budget, and decides whether it fails the scene."""

from ..settings import OPTIONS, Settings
from .report import Report


def with_miss(report: Report, settings: Settings, name: str, cost: str, details: str) -> Report:
    """Adds a problem, which fails the scene. A budget that only the preset set gets a warning instead."""
    budget = getattr(settings, name)
    limit = f"{name.replace('_', '-')} is " + (f"{budget:,}" if OPTIONS[name].kind == "integer" else f"{budget:g} MB")
    if name in settings.by_preset:
        return report | {"warnings": [*report["warnings"],
                                      f"Too much for the {settings.preset} preset: {cost}, and its {limit}.{details}"]}
    return report | {"problems": [*report["problems"], f"Over budget: {cost}, and {limit}.{details}"]}
