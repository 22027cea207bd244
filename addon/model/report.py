"""The report: what was found out about a level, typed as `<name>.report.json` holds it. It needs no numpy."""

from typing import Any, TypedDict, cast

INSTANCE_BYTES = 64  # its matrix on the GPU


class Figures(TypedDict, total=False):
    objects: int
    draw_calls: int
    triangles: int
    vertices: int
    gpu_bytes: int  # vertex, index and instance buffers; a shared mesh counts once
    disk_bytes: int  # these three need files
    gzip_bytes: int
    gzip_is_estimate: bool
    acmr: float | None
    overfetch: float | None
    draw_calls_in_view: int | None  # the last three need a viewpoint
    triangles_in_view: int | None
    overdraw: float | None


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


KeptEntry = TypedDict("KeptEntry", {"name": str, "kind": str, "reason": str})
EqualEntry = TypedDict("EqualEntry", {"name": str, "replaces": list[str]})
AtlasEntry = TypedDict("AtlasEntry", {
    "name": str, "size": list[int] | None, "channels": list[str], "materials": list[str]})
LeftOutEntry = TypedDict("LeftOutEntry", {"name": str, "reason": str})
MaterialsEntry = TypedDict("MaterialsEntry", {
    "before": int, "after": int, "equal": list[EqualEntry], "atlases": list[AtlasEntry],
    "left_out": list[LeftOutEntry]})
PackingEntry = TypedDict("PackingEntry", {"objects": int, "density": float, "indices": list[int], "sizes": list[int]})
BakeEntry = TypedDict("BakeEntry", {"index": int, "size": list[int], "samples": int, "used": float})
CullingEntry = TypedDict("CullingEntry", {
    "regions": list[str], "triangles": int, "removed": int, "shadows_only": int, "drawn": int, "share_removed": float,
    "gap": float, "gap_at_region": float})
WalkEntry = TypedDict("WalkEntry", {"starts": list[list[float]], "floor_area": float})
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
    problems: list[str]
    verify: list[VerifyEntry]
    stamp: Stamp
    # From the reader and the steps.
    scene: str
    viewpoint: list[float] | None
    before: Figures
    after: Figures
    batches: list[BatchEntry]
    kept: list[KeptEntry]
    not_rendered: list[str]
    lightmap_packing: list[PackingEntry]
    baked_lightmaps: list[BakeEntry]
    materials: MaterialsEntry
    walk: WalkEntry
    culling: CullingEntry
    warnings: list[str]


def figure_of(report: Report, side: str, name: str) -> Any:
    """For tables, which go by names. None if it was not measured."""
    return cast(dict[str, Any], report)[side].get(name)


def some(names: list[str]) -> str:
    """The first few, for a sentence."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:5]) + (f" and {len(distinct) - 5} more" if len(distinct) > 5 else "")
