"""A report as a few lines of text."""

from collections import Counter

from ..model.report import Report, figure_of

FIGURES = {"objects": "Objects", "draw_calls": "Draw calls", "triangles": "Triangles", "vertices": "GPU vertices",
           "draw_calls_in_view": "Draws in view", "triangles_in_view": "Tris in view",
           "acmr": "ACMR", "overfetch": "Vertex fetch", "overdraw": "Overdraw",
           "disk_bytes": "On disk", "gzip_bytes": "Gzipped", "gpu_bytes": "GPU buffers"}
GROWTH_NOTED, BYTES_NOTED = 2, 10**6  # a factor and a difference, of GPU buffers
WARNINGS_SHOWN = 10


def figure_rows(report: Report) -> list[tuple[str, str, str]]:
    """The label, before and after of each figure that was measured."""
    return [(label, figure_text(report, "before", name), figure_text(report, "after", name))
            for name, label in FIGURES.items()
            if None not in (figure_of(report, "before", name), figure_of(report, "after", name))]


def figure_text(report: Report, side: str, name: str) -> str:
    value = figure_of(report, side, name)
    if name.endswith("_bytes"):
        about = "~" if name == "gzip_bytes" and figure_of(report, side, "gzip_is_estimate") else ""
        return f"{about}{value / 1e6:,.2f} MB" if value >= 10**6 else f"{about}{value / 1e3:.1f} kB"
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"


def size_notes(report: Report) -> list[str]:
    """What there is to say about the bytes."""
    notes, (before, after) = [], (figure_of(report, side, "gpu_bytes") for side in ("before", "after"))
    if before and after > max(GROWTH_NOTED * before, before + BYTES_NOTED):
        notes.append(f"Merging copies repeated meshes, so the GPU buffers are {after / before:,.1f} times as large. "
                     + ("Copies that are sheared, blended or mostly culled cannot be instanced."
                        if report.get("settings", {}).get("instancing") == "always" else
                        "Set instancing to always to store each once, for more draw calls."))
    if any(figure_of(report, side, "gzip_is_estimate") for side in ("before", "after")):
        notes.append("A size with ~ is estimated from samples of the large files.")
    return notes


def summary(report: Report) -> str:
    lines = [f"{label:<14}{before:>12}{after:>12}" for label, before, after in [("", "before", "after"),
                                                                                *figure_rows(report)]]
    lines += size_notes(report)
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
