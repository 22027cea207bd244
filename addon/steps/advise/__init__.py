"""Advise: the changes of settings that would gain most, each with an estimate from the measured level."""

from collections.abc import Iterator

from ...core.visibility.view_samples import ViewSamples
from ...model.advice import advice, best
from ...model.report import INSTANCE_BYTES, Advice
from ...model.stages import Measured
from ...settings import Settings
from .draws import fewer_draws
from .textures import smaller_textures
from .triangles import fewer_triangles


def advise(level: Measured, seen: ViewSamples | None, settings: Settings) -> Measured:
    if not level.view_costs:
        return level
    return level.reporting({"advice": best([
        *fewer_draws(level, settings), *fewer_triangles(level, level.view_costs, seen, settings),
        *_less_memory(level, settings), *smaller_textures(level, settings)])})


def _less_memory(level: Measured, settings: Settings) -> Iterator[Advice]:
    if not settings.instances and settings.formats[0] != "obj":
        yield advice(level.report, "Store repeated shapes once", {"instancing": "always"}, "gpu_bytes",
                     level.report["before"]["gpu_bytes"] + INSTANCE_BYTES * len(level.scene.placement_sources),
                     "That costs draw calls: one for each shape, or for each copy if the engine does not instance.")
