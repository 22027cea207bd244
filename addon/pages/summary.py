"""A report as a few lines of text."""

from collections import Counter
from typing import NamedTuple

from ..model.report import Advice, Report, bytes_text, costliest_images, figure_of, view_text

COSTS = {"gzip_bytes": "Download", "gpu_bytes": "GPU buffers", "texture_bytes": "GPU textures",
         "draw_calls_in_view": "Draws in view", "triangles_in_view": "Tris in view"}
FIGURES = COSTS | {
    "most_draw_calls_in_view": "Worst draws", "most_triangles_in_view": "Worst tris",
    "shadow_draw_calls": "Shadow draws", "shadow_triangles": "Shadow tris",
    "most_draw_calls_with_shadows": "Peak draws", "most_triangles_with_shadows": "Peak tris",
    "objects": "Objects", "draw_calls": "Draw calls", "triangles": "Triangles", "vertices": "GPU vertices",
    "acmr": "ACMR", "overfetch": "Vertex fetch", "overdraw": "Overdraw", "disk_bytes": "On disk"}
BASES = {"walk": "all over the walk", "region": "in the camera regions", "viewpoint": "all around the viewpoint",
         "level": "from within the level, since it has no viewpoint"}
ROUNDING = 0.005  # a figure that changes by no more than this share is neither better nor worse
GROWTH_NOTED, BYTES_NOTED = 2, 10**6  # a factor and a difference, of GPU buffers
WARNINGS_SHOWN = 10


class Cost(NamedTuple):
    label: str
    before: str  # empty if it is not known
    after: str
    is_worse: bool


def costs(report: Report) -> list[Cost]:
    """The costs that count together, as far as they were measured."""
    return [cost_of(report, name) for name in COSTS
            if figure_of(report, "after", name) is not None and _is_shown(report, name)]


def _is_shown(report: Report, name: str) -> bool:
    """A level with no images has no line for them."""
    return name != "texture_bytes" or any(figure_of(report, side, name) for side in ("before", "after"))


def cost_of(report: Report, name: str) -> Cost:
    before, after = (figure_of(report, side, name) for side in ("before", "after"))
    return Cost(FIGURES[name], "" if before is None else figure_text(report, "before", name),
                figure_text(report, "after", name), before is not None and after > (1 + ROUNDING) * before)


def headline(report: Report, arrow: str = "→") -> str:
    return "; ".join(f"{each.label} {each.before and f'{each.before} {arrow} '}{each.after}{' (worse)' * each.is_worse}"
                     for each in costs(report))


def measured(report: Report) -> list[str]:
    """The names of the figures that both sides have."""
    return [name for name in FIGURES if None not in (figure_of(report, side, name) for side in ("before", "after"))
            and _is_shown(report, name)]


def other_figures(report: Report) -> list[Cost]:
    """The figures that are no costs, so that none is called worse."""
    return [cost_of(report, name)._replace(is_worse=False) for name in measured(report) if name not in COSTS]


def figure_rows(report: Report) -> list[tuple[str, str, str]]:
    """The label, before and after of each figure that was measured."""
    return [cost_of(report, name)[:3] for name in measured(report)]


def figure_text(report: Report, side: str, name: str) -> str:
    is_estimate = name == "gzip_bytes" and bool(figure_of(report, side, "gzip_is_estimate"))
    return "~" * is_estimate + _text(name, figure_of(report, side, name))


def _text(name: str, value: float) -> str:
    return bytes_text(value) if name.endswith("_bytes") else f"{value:,}" if isinstance(value, int) else f"{value:.2f}"


def size_notes(report: Report) -> list[str]:
    """What there is to say about the bytes."""
    notes, (before, after) = [], (figure_of(report, side, "gpu_bytes") for side in ("before", "after"))
    if before and after > max(GROWTH_NOTED * before, before + BYTES_NOTED):
        is_forced = report.get("settings", {}).get("instancing") == "always"
        notes.append(f"Merging copies repeated meshes, so the GPU buffers are {after / before:,.1f} times as large."
                     + " Copies that are sheared, blended or mostly culled cannot be instanced." * is_forced)
    if any(figure_of(report, side, "gzip_is_estimate") for side in ("before", "after")):
        notes.append("A size with ~ is estimated from samples of the large files.")
    return notes


def view_lines(report: Report) -> list[str]:
    """Which views count, and where the worst ones are."""
    if not (views := report.get("views")):
        return []
    return [f"The views are taken {BASES[views['basis']]}.",
            f"Most draws: {view_text(views['worst_draw_calls'], 'draw_calls')}",
            f"Most triangles: {view_text(views['worst_triangles'], 'triangles')}",
            *["A peak is the worst view together with its shadow passes."] * ("shadow_triangles" in report["after"])]


def advice_gain(advice: Advice) -> str:
    name, estimate = advice["figure"], advice["estimate"]
    then = f"at most {_text(name, advice['at_most'])}" if estimate is None else f"about {_text(name, estimate)}"
    return f"{FIGURES[name]}: {_text(name, advice['now'])} to {then.replace('.0 kB', ' kB')}"


def advice_action(advice: Advice) -> str:
    """In the words of the flags and of `drawless.toml`."""
    changes = [f"{name.replace('_', '-')} to "
               + ("true" if value is True else " ".join(map(str, value)) if isinstance(value, list) else str(value))
               for name, value in advice["settings"].items()]
    return f"Set {' and '.join(changes)}" if changes else advice["title"]


def advice_line(advice: Advice) -> str:
    return f"{advice_action(advice)}. {advice_gain(advice)}. {advice['caution']}".rstrip()


def advice_lines(report: Report) -> list[str]:
    return [f"Advice: {advice_line(each)}" for each in report.get("advice", ())]


def kept_counts(report: Report) -> Counter[str]:
    """By kind, as often as the file holds each."""
    kinds = Counter[str]()
    for entry in report["kept"]:
        kinds[entry["kind"]] += entry.get("count", 1)
    return kinds


def summary(report: Report) -> str:
    rows = [Cost("", "before", "after", False), *costs(report), Cost("", "", "", False), *other_figures(report)]
    lines = [f"{row.label:<14}{row.before:>12}{row.after:>12}{'  worse' * row.is_worse}".rstrip() for row in rows]
    lines += [*size_notes(report), *view_lines(report)]
    if kinds := kept_counts(report):
        counts = (f"{kind[0].lower()}{kind[1:]} ({count:,})" for kind, count in kinds.most_common())
        lines.append(f"Kept: {', '.join(counts)}")
    if figure_of(report, "after", "texture_bytes"):
        lines.append(f"Largest textures: {costliest_images(report)}")
    if materials := report.get("materials"):
        left = f"; in no atlas: {len(materials['left_out']):,} (the report says why)" if materials["left_out"] else ""
        lines.append(f"Materials: {materials['before']:,} became {materials['after']:,}{left}")
    if culling := report.get("culling"):
        lines.append(f"Culled: {culling['removed']:,} triangles removed, {culling['shadows_only']:,} cast shadows only")
    lines += advice_lines(report)
    warnings = report["warnings"]
    lines += [f"Warning: {warning}" for warning in warnings[:WARNINGS_SHOWN]]
    if len(warnings) > WARNINGS_SHOWN:
        lines.append(f"The report has {len(warnings) - WARNINGS_SHOWN:,} more warnings.")
    return "\n".join(lines)
