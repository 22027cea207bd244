"""The preview of a level of detail."""

from bpy.types import Context

from ..core.arrays import scattered
from ..model.lods import triangles_at_lod
from .findings import run_for
from .tints import Tint, shaded

COLOUR, SPECKLE = (0.75, 0.78, 0.85, 1.0), (0.2, 0.2, 0.2, 0.0)


def chosen_lod(context: Context) -> int:
    return int(context.window_manager.drawless_lod)


def lod_tints(context: Context) -> list[Tint]:
    """Each triangle has its own shade, so that those of a flat face can be told apart."""
    if not (run := run_for(context.scene)) or not run.level.report.get("lods"):
        return []
    triangles = triangles_at_lod(run.level, chosen_lod(context))
    return [shaded(Tint(triangles, COLOUR - scattered(len(triangles))[:, None] * SPECKLE), 0.7)]
