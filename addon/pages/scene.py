"""The page of one scene, from its report."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from ..model.report import (
    REJECTED_SUFFIX,
    BatchEntry,
    CullingEntry,
    ImageEntry,
    LodEntry,
    Report,
    ViewEntry,
    bytes_text,
    figure_of,
    object_text,
    place_text,
)
from .markup import Markup, document, folded, joined, names, number, section, table, tag
from .summary import BASES, FIGURES, ROUNDING, advice_action, advice_gain, costs, figure_rows, kept_counts, size_notes

PAGE_SUFFIX = ".report.html"
ROWS_UNFOLDED = 40
# Any other key of the report is shown as it stands, so a new step needs no code here.
HAS_OWN_PLACE = {"version", "blender", "source", "seconds", "problems", "scene", "before", "after", "batches", "kept",
                 "warnings", "stamp", "digests", "verify", "culling", "views", "advice", "lods", "images"}
KEYS = {label: key for key, label in FIGURES.items()}


def scene_page(name: str, report: Report, illustrations: Iterable[Markup] = ()) -> str:
    """`illustrations` are the sections with pictures, which a report does not hold."""
    blender = f"in Blender {report['blender']} " if report["blender"] else ""
    source = PurePosixPath(report["source"]).name or "an unsaved file"
    return document(
        name,
        tag("h1", name),
        tag("p", f"Scene {report['scene']} of {source} · Drawless {report['version']} "
                 f"{blender}· {report['seconds']:.1f} s", css="faint"),
        _notices("Failed: no model was written", report["problems"], "bad"),
        _costs(report),
        _advice(report),
        _views(name, report),
        _figures(report),
        _culling(report.get("culling")),
        *illustrations,
        _notices("Warnings", report["warnings"], "warning"),
        _images(report.get("images", [])),
        _batches(report["batches"]),
        _lods(report.get("lods")),
        _kept(report),
        section("More", *(folded(_label(key), _shown(value)) for key, value in report.items()
                          if value and key not in HAS_OWN_PLACE)))


def change(before: float, after: float) -> Markup:
    """Less is better, in every figure."""
    if after and not before:
        return tag("span", "new", css="number bad")
    share = after / before - 1 if before else 0
    text = f"{share:+.1%}".replace("-", "−") if abs(share) >= 0.0005 else "same"
    return tag("span", text, css=f"number {'faint' if abs(share) <= ROUNDING else 'bad' if share > 0 else 'good'}")


def right(text: str) -> Markup:
    return tag("span", text, css="number")


def _change_in(report: Report, label: str) -> Markup:
    return change(*(figure_of(report, side, KEYS[label]) for side in ("before", "after")))


def _costs(report: Report) -> Markup:
    return section("Costs", tag("div", *(tag(
        "div", tag("span", each.label, css="faint"), tag("b", each.after, css="bad" * each.is_worse),
        *([f"from {each.before} ", _change_in(report, each.label)] if each.before else ()),
        tag("span", " worse", css="bad") if each.is_worse else "") for each in costs(report)), css="costs"))


def _advice(report: Report) -> Markup:
    items = [tag("li", tag("b", advice_action(each)), f". {advice_gain(each)}. ",
                 tag("span", each["caution"], css="faint")) for each in report.get("advice", ())]
    return section("Advice", tag("ol", *items)) if items else joined()


def _views(name: str, report: Report) -> Markup:
    def worst(title: str, view: ViewEntry) -> Markup:
        return tag("figure", tag("p", tag("b", title), f" {place_text(view)}"), table(
            ["Most costly there", right("Draws"), right("Triangles")],
            ((object_text(each), number(each["draw_calls"]), number(each["triangles"])) for each in view["objects"])))

    if not (views := report.get("views")):
        return joined()
    draws, triangles = views["worst_draw_calls"], views["worst_triangles"]
    is_viewable = not {f"{name}.glb", name + REJECTED_SUFFIX}.isdisjoint(report["outputs"])
    way = (joined("To stand there, run ", tag("code", f"drawless view {shlex.quote(f'{name}.glb')}"),
                  " in this folder, or press View in the panel.") if is_viewable else
           "To stand there, press Most Draws or Most Tris under Results in the panel.")
    return section("Worst views", tag("p", f"The views are taken {BASES[views['basis']]}. ", way, css="faint"), tag(
        "div", worst(f"{draws['draw_calls']:,} draws", draws),
        worst(f"{triangles['triangles']:,} triangles", triangles), css="pictures"))


def _figures(report: Report) -> Markup:
    return section("Figures", table(["", *map(right, ("Before", "After", "Change"))], (
        (label, right(before), right(after), _change_in(report, label))
        for label, before, after in figure_rows(report))),
        *(tag("p", note) for note in size_notes(report)))


def _culling(culling: CullingEntry | None) -> Markup:
    if not culling:
        return joined()
    return section("Culling", tag(
        "p", f"{culling['share_removed']:.1%} of {culling['triangles']:,} triangles cannot be seen from "
             f"{', '.join(culling['regions'])}. {culling['removed']:,} are removed, {culling['shadows_only']:,} only "
             f"cast shadows, and {culling['drawn']:,} are drawn."))


def _notices(title: str, sentences: list[str], css: str) -> Markup:
    listed = tag("ul", *(tag("li", sentence) for sentence in sentences), css=css)
    return section(title, _folded_if_long(len(sentences), listed)) if sentences else joined()


def _batches(batches: list[BatchEntry]) -> Markup:
    keys = [batch["key"] | batch["render_settings"] for batch in batches]
    common = {name: value for name, value in keys[0].items() if all(key.get(name) == value for key in keys)
              } if keys else {}
    headings = ["Batch", *map(right, ("Draw calls", "Triangles", "GPU vertices")), "Apart because", "Own key",
                "Materials", "Sources"]
    listed = table(headings, (
        (batch["name"], number(batch["draw_calls"]), number(batch["triangles"]), number(batch["vertices"]),
         batch["apart"], names(f"{name}: {value}" for name, value in key.items() if name not in common),
         _counted([name or "(none)" for name in batch["materials"]]), _counted(batch["sources"]))
        for batch, key in zip(batches, keys)))
    contents = (_folded_if_long(len(batches), listed), folded("The key that all batches share", _shown(common)))
    return section(f"Batches ({len(batches):,})", *(contents if batches else [tag("p", "Nothing could be merged.")]))


def _images(images: list[ImageEntry]) -> Markup:
    def size(sides: list[int] | None) -> str:
        return " × ".join(f"{side:,}" for side in sides or ())

    def row(image: ImageEntry) -> list[object]:
        notes = image["role"], image["format"], image["fixed"], *(f"replaces {name}" for name in image["equal"])
        was = f"from {size(image['source_size'])}" * (image["size"] != image["source_size"])
        return [joined(image["name"], tag("div", ", ".join(filter(None, notes)), css="faint")),
                joined(right(size(image["size"])), tag("span", was, css="number faint")),
                right(f"{image['seen_size']:,}" if image["seen_size"] else ""), right(bytes_text(image["gpu_bytes"])),
                right(bytes_text(image["file_bytes"]) if image["file_bytes"] else ""), _counted(image["materials"])]

    listed = table(["Image", *map(right, ("Size", "Seen at most", "On the GPU", "File")), "Materials"],
                   map(row, images))
    note = tag("p", "“Seen at most” is the longest side, in pixels, that an image's nearest view could show at 1,080 "
                    "lines. It takes a walk, a camera region or a viewpoint to know.", css="faint")
    return section(f"Images ({len(images):,})", note, _folded_if_long(len(images), listed)) if images else joined()


def _lods(chains: list[LodEntry] | None) -> Markup:
    def levels(chain: LodEntry) -> list[object]:
        cells = [joined(number(count), tag("span", f"{error:.3g} m", css="number faint") if error else "")
                 for count, error in zip(chain["triangles"], chain["errors"])]
        return [*cells, *[""] * (longest - len(cells))]

    if chains is None:
        return joined()
    longest = max((len(chain["triangles"]) for chain in chains), default=0)
    listed = table(["Mesh", *map(right, ("Parts", "Full", *(f"LOD {lod}" for lod in range(1, longest))))],
                   ((chain["name"], number(chain["parts"]), *levels(chain)) for chain in chains))
    contents = (tag("p", "Each level's triangles, and its error. Parts switch one by one.", css="faint"),
                _folded_if_long(len(chains), listed))
    return section(f"LODs ({len(chains):,})", *(contents if chains else [tag("p", "No mesh would gain enough.")]))


def _kept(report: Report) -> Markup:
    kinds: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry in report["kept"]:
        kinds[entry["kind"]][entry["reason"]].append(
            entry["name"] + (f" × {entry['count']:,}" if "count" in entry else ""))
    counts = kept_counts(report)
    return section(f"Kept objects ({counts.total():,})", *(
        folded(f"{kind} ({counts[kind]:,})",
               table(["Objects", "Kept because"], ((names(items), reason) for reason, items in kinds[kind].items())))
        for kind in sorted(kinds, key=lambda kind: -counts[kind])))


def _counted(items: list[str]) -> Markup:
    return names(items) if len(items) <= 3 else folded(f"{len(items):,}", names(items))


def _folded_if_long(rows: int, content: Markup) -> Markup:
    return content if rows <= ROWS_UNFOLDED else folded(f"Show all {rows:,}", content)


def _shown(value: object) -> object:
    """Any JSON value."""
    if isinstance(value, dict):
        return table((), ((_label(key), _shown(item)) for key, item in value.items()))
    if isinstance(value, list | tuple):
        if value and all(isinstance(item, dict) for item in value):
            columns = list(dict.fromkeys(key for item in value for key in item))
            return table([*map(_label, columns)], ([_shown(item.get(key, "")) for key in columns] for item in value))
        return names(map(_shown, value))
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "none"}[value]
    return f"{value:.6g}" if isinstance(value, float) else value


def _label(key: str) -> str:
    """Only the report's own keys are made prettier: others may be a user's names."""
    return key.replace("_", " ").capitalize() if key.isidentifier() and key.islower() else key
