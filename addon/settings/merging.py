"""Options for what merges and how it is ordered."""

from dataclasses import dataclass

from .option import Option, declare


@dataclass(frozen=True)
class Merging:
    max_vertices: int = declare(65535, Option(
        "integer", "Vertex Cap",
        "The most GPU vertices in one batch. 65,535 fits 16-bit indices; lower it for finer frustum culling",
        "N", minimum=3, maximum=2**31 - 1))
    cell_size: float = declare(0.0, Option(
        "number", "Cell Size",
        "Merge only within cubes of this size, so that the engine can skip or stream parts of a large level. "
        "0 is off", "METRES", minimum=0))
    divide: str = declare("auto", Option(
        "choice", "Divide",
        "Split batches into smaller ones that the engine can skip, or draw near to far. It costs draw calls, and "
        "makes a frame cheaper", choices={
            "auto": "Split for frustum culling, and against overdraw around the viewpoint. When transparent faces "
                    "merge, split only against overdraw",
            "always": "Split for frustum culling also when transparent faces merge",
            "never": "Split only where the vertex cap requires it, for the fewest draw calls"}))
    instancing: str = declare("auto", Option(
        "choice", "Instancing", "Store a repeated shape once, for a small download and little GPU memory", choices={
            "auto": "For three.js and Godot, in GLB alone, where it saves more than its draw call costs",
            "never": "Merge every copy, for the fewest draw calls",
            "always": "Every repeated shape, in every format. OBJ cannot share a mesh, and holds copies"}))
    keep: tuple[str, ...] = declare((), Option(
        "texts", "Keep",
        "Leave objects with this name as they are, because the game looks them up. * and ? are wildcards", "PATTERN"))
    keep_property: tuple[str, ...] = declare((), Option(
        "texts", "Keep by Property",
        "Leave every object as it is that has this custom property, or is in a collection that has it. "
        "* and ? are wildcards", "PATTERN"))
    merge_property: tuple[str, ...] = declare((), Option(
        "texts", "Merge by Property",
        "Let objects that have this custom property merge where its values agree. The batch carries it. "
        "* and ? are wildcards", "PATTERN"))
    ignore_property: tuple[str, ...] = declare((), Option(
        "texts", "Ignore Properties",
        "Let objects merge whatever this custom property says, and drop it. * and ? are wildcards", "PATTERN"))
    merge_transparent: bool = declare(False, Option(
        "switch", "Merge Transparent",
        "Merge alpha-blended faces too, sorted far to near. Use it when the camera stays near the viewpoint"))


@dataclass(frozen=True)
class Ordering:
    sort: str = declare("auto", Option(
        "choice", "Sort", "The order of the triangles within each material", choices={
            "auto": "Draw first what the viewpoint sees, and keep the vertex cache warm. It suits most levels",
            "exact": "Strictly near to far. Use it only when pixels cost far more than vertices",
            "none": "The source order. Use it when faces were ordered on purpose"}))
    viewpoint: tuple[float, ...] | None = declare(None, Option(
        "vector", "Viewpoint", "Where the player's eye usually is. Use it when no camera stands there", "X Y Z"))
    camera: str = declare("", Option(
        "text", "Camera", "The object at the viewpoint. Use it when that is not the scene's camera", "NAME"))
