"""Types the report, which holds what was found out about a level, as in `<name>.report.json`. It needs no numpy."""

from typing import Any, Literal, NotRequired, TypedDict, cast

INSTANCE_BYTES = 64  # its matrix on the GPU
REJECTED_SUFFIX = ".rejected.zip"  # among the outputs: a level that missed a view budget, for the viewer


class Figures(TypedDict, total=False):
    objects: int
    draw_calls: int
    triangles: int
    vertices: int
    gpu_bytes: int  # vertex, index and instance buffers; a shared mesh counts once
    texture_bytes: int  # on the GPU, with mipmaps and lightmaps, as the engine holds them
    disk_bytes: int  # these three need files
    gzip_bytes: int
    gzip_is_estimate: bool
    acmr: float | None
    overfetch: float | None
    overdraw: float | None  # it needs a viewpoint
    draw_calls_in_view: int  # in the mean view; these four need faces
    triangles_in_view: int
    most_draw_calls_in_view: int
    most_triangles_in_view: int
    shadow_draw_calls: int  # what shadow passes add to the mean view; these four need a light that casts a shadow
    shadow_triangles: int
    most_draw_calls_with_shadows: int
    most_triangles_with_shadows: int


class BatchEntry(TypedDict):
    name: str
    key: dict[str, Any]
    render_settings: dict[str, Any]
    draw_calls: int
    triangles: int
    vertices: int
    instances: int  # how often its triangles and vertices show
    materials: list[str]
    sources: list[str]
    apart: str  # why it is not merged with the others


class Advice(TypedDict):
    """A change that would lower a figure of `after`."""

    title: str
    settings: dict[str, Any]  # empty if it takes more than that
    caution: str
    figure: str
    now: int
    at_most: int
    estimate: int | None  # None if it cannot be told within a factor of 1.5


class ImageEntry(TypedDict):
    name: str
    role: str
    format: str
    size: list[int] | None
    source_size: list[int] | None
    seen_size: int | None  # the longest side that its nearest view could show
    gpu_bytes: int
    file_bytes: int | None
    materials: list[str]
    equal: list[str]  # the images that it replaces
    fixed: str  # why it is neither resampled nor lossy


KeptEntry = TypedDict("KeptEntry", {"name": str, "kind": str, "reason": str, "count": NotRequired[int]})
ObjectCost = TypedDict("ObjectCost", {"name": str, "others": int, "draw_calls": int, "triangles": int})
ViewEntry = TypedDict("ViewEntry", {
    "eye": list[float], "direction": list[float], "draw_calls": int, "triangles": int, "objects": list[ObjectCost]})
ViewsEntry = TypedDict("ViewsEntry", {
    "basis": str, "places": int, "worst_draw_calls": ViewEntry, "worst_triangles": ViewEntry})
EqualEntry = TypedDict("EqualEntry", {"name": str, "replaces": list[str]})
AtlasEntry = TypedDict("AtlasEntry", {
    "name": str, "size": list[int] | None, "channels": list[str], "materials": list[str]})
LeftOutEntry = TypedDict("LeftOutEntry", {"name": str, "reason": str})
MaterialsEntry = TypedDict("MaterialsEntry", {
    "before": int, "after": int, "equal": list[EqualEntry], "atlases": list[AtlasEntry],
    "left_out": list[LeftOutEntry]})
PackingEntry = TypedDict("PackingEntry", {"objects": int, "density": float, "indices": list[int], "sizes": list[int]})
BakeEntry = TypedDict("BakeEntry", {"index": int, "size": list[int], "samples": int, "used": float})
ProbesEntry = TypedDict("ProbesEntry", {"probes": int, "reflections": int, "file_bytes": int, "gpu_bytes": int})
CullingEntry = TypedDict("CullingEntry", {
    "regions": list[str], "triangles": int, "removed": int, "shadows_only": int, "drawn": int, "share_removed": float,
    "gap": float, "gap_at_region": float})
WalkEntry = TypedDict("WalkEntry", {
    "starts": list[list[float]], "floor_area": float, "view_cells": int, "gap": float, "doors": int,
    "doors_shut": Figures}, total=False)
LodEntry = TypedDict("LodEntry", {"name": str, "parts": int, "triangles": list[int], "errors": list[float]})
VerifyEntry = TypedDict("VerifyEntry", {"subject": str, "faults": list[str], "different_pixels": float})
Stamp = TypedDict("Stamp", {"code": str, "scene_settings": dict[str, Any], "files": dict[str, str | None]})


class Report(TypedDict, total=False):
    """A key is absent until there is something to say."""

    # From a job.
    version: str
    blender: str | None  # None if the job needed none
    source: str
    settings: dict[str, Any]
    seconds: float
    outputs: list[str]
    older_outputs: list[str]
    digests: dict[str, str | None]  # of both, as they were written
    problems: list[str]
    verify: list[VerifyEntry]
    stamp: Stamp
    level_files: list[str]  # those of the outputs that a game loads
    # From the reader and the steps.
    scene: str
    viewpoint: list[float] | None
    before: Figures
    after: Figures
    views: ViewsEntry
    advice: list[Advice]
    batches: list[BatchEntry]
    images: list[ImageEntry]  # the costliest first
    kept: list[KeptEntry]
    not_rendered: list[str]
    lightmap_packing: list[PackingEntry]
    baked_lightmaps: list[BakeEntry]
    light_probes: ProbesEntry
    materials: MaterialsEntry
    walk: WalkEntry
    culling: CullingEntry
    lods: list[LodEntry]
    warnings: list[str]


def figure_of(report: Report, side: str, name: str) -> Any:
    """Looks up a figure by name on the "before" or "after" side. Returns None if it was not measured."""
    return cast(dict[str, Any], report)[side].get(name)


def view_text(view: ViewEntry, figure: Literal["draw_calls", "triangles"]) -> str:
    """Ends a sentence with where the view is, and adds one that names the costliest objects there."""
    objects = ", ".join(f"{object_text(each)} ({each[figure]:,})" for each in view["objects"])
    return f"{place_text(view)}." + (f" Most costly there: {objects}." if objects else "")


def place_text(view: ViewEntry) -> str:
    eye, direction = (", ".join(f"{round(value, 2) + 0.0:.10g}" for value in each)
                      for each in (view["eye"], view["direction"]))
    return f"from ({eye}), looking along ({direction})"


def object_text(cost: ObjectCost) -> str:
    return cost["name"] + (f" and {cost['others']:,} like it" if cost["others"] else "")


def costliest_images(report: Report) -> str:
    """Names the images that take the most memory, for a message."""
    return ", ".join(
        f"{each['name']} ({bytes_text(each['gpu_bytes'])}{each['fixed'] and ', since '}{each['fixed']})"
        for each in report.get("images", ())[:5])


def bytes_text(size: float) -> str:
    return f"{size / 1e6:,.2f} MB" if size >= 10**6 else f"{size / 1e3:.1f} kB"


def some(names: list[str]) -> str:
    """Lists the first five distinct names for a message, and counts the rest."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:5]) + (f" and {len(distinct) - 5} more" if len(distinct) > 5 else "")
