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
    max_view_draws: int = declare(0, Option(
        "integer", "Draws in View",
        "Fail the scene if a view has more draw calls: any view on the walk, else in the camera regions, else around "
        "the viewpoint. 0 is off", "N", minimum=0, maximum=_MOST))
    max_view_triangles: int = declare(0, Option(
        "integer", "Triangles in View", "Fail the scene if one of those views has more triangles. 0 is off",
        "N", minimum=0, maximum=_MOST))
    max_download: float = declare(0.0, Option(
        "number", "Download Budget",
        "Fail the scene if its files, each gzipped, add up to more millions of bytes. 0 is off",
        "MEGABYTES", minimum=0))
    max_texture_memory: float = declare(0.0, Option(
        "number", "Texture Memory",
        "Fail the scene if its textures, with mipmaps and lightmaps, take more millions of bytes on the GPU. 0 is off",
        "MEGABYTES", minimum=0))
    max_realized_triangles: int = declare(50_000_000, Option(
        "integer", "Triangle Limit",
        "Refuse a scene whose instances add up to more triangles, before they fill the memory",
        "N", minimum=1, maximum=_MOST))
