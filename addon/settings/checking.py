"""Options for limits, budgets and verification."""

from dataclasses import dataclass

from .option import Option, declare

_MOST = 2**31 - 1  # what a Blender property holds


@dataclass(frozen=True)
class Checking:
    verify: bool = declare(False, Option(
        "switch", "Verify",
        "Read the exported files back, compare them with the source, and fail the scene if they differ"))
    max_draw_calls: int = declare(0, Option(
        "integer", "Draw Call Budget", "Fail the scene if the result has more draw calls. 0 is off",
        "N", minimum=0, maximum=_MOST))
    max_triangles: int = declare(0, Option(
        "integer", "Triangle Budget", "Fail the scene if the result has more triangles. 0 is off",
        "N", minimum=0, maximum=_MOST))
    max_total_vertices: int = declare(0, Option(
        "integer", "Vertex Budget", "Fail the scene if the result has more GPU vertices in all. 0 is off",
        "N", minimum=0, maximum=_MOST))
    max_realized_triangles: int = declare(50_000_000, Option(
        "integer", "Triangle Limit",
        "Refuse a scene whose instances add up to more triangles, before they fill the memory",
        "N", minimum=1, maximum=_MOST))
