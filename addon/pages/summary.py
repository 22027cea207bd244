"""A report as a few lines of text."""

from collections import Counter

from ..model.report import Report, figure_of

FIGURES = {"objects": "Objects", "draw_calls": "Draw calls", "triangles": "Triangles", "vertices": "GPU vertices",
           "draw_calls_in_view": "Draws in view", "triangles_in_view": "Tris in view",
           "acmr": "ACMR", "overfetch": "Vertex fetch", "overdraw": "Overdraw"}
WARNINGS_SHOWN = 10


def figure_rows(report: Report) -> list[tuple[str, str, str]]:
    """The label, before and after of each figure that was measured."""
    def text(value: float) -> str:
        return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"

    return [(label, text(figure_of(report, "before", name)), text(after))
            for name, label in FIGURES.items() if (after := figure_of(report, "after", name)) is not None]


def summary(report: Report) -> str:
    lines = [f"{label:<14}{before:>12}{after:>12}" for label, before, after in [("", "before", "after"),
                                                                                *figure_rows(report)]]
    kinds = Counter(entry["kind"] for entry in report["kept"])
    if kinds:
        counts = (f"{kind[0].lower()}{kind[1:]} ({count:,})" for kind, count in kinds.most_common())
        lines.append(f"Kept: {', '.join(counts)}")
    if materials := report.get("materials"):
        left = f"; in no atlas: {len(materials['left_out']):,} (the report says why)" if materials["left_out"] else ""
        lines.append(f"Materials: {materials['before']:,} became {materials['after']:,}{left}")
    if culling := report.get("culling"):
        lines.append(f"Culled: {culling['removed']:,} triangles removed, {culling['shadows_only']:,} cast shadows only")
    warnings = report["warnings"]
    lines += [f"Warning: {warning}" for warning in warnings[:WARNINGS_SHOWN]]
    if len(warnings) > WARNINGS_SHOWN:
        lines.append(f"The report has {len(warnings) - WARNINGS_SHOWN:,} more warnings.")
    return "\n".join(lines)
