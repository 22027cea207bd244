"""Describes one scene to process, and the result. This module needs no numpy."""

import dataclasses
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from ..settings import read_settings
from .report import Report

SCENE_SUFFIXES = (".blend", ".glb", ".gltf", ".fbx", ".obj")


@dataclasses.dataclass(frozen=True)
class Job:
    source: Path
    stem: Path  # `out/street` gives `out/street.glb`
    root: Path  # the run's output folder
    layers: tuple[dict[str, Any], ...] = ()  # settings that outrank the scene's own, weakest first
    protected: tuple[Path, ...] = ()  # inputs of the run that this job's outputs could otherwise replace

    @property
    def is_gltf(self) -> bool:
        return self.source.suffix.lower() in (".glb", ".gltf")

    @property
    def needs_blender(self) -> bool:
        if not self.is_gltf:
            return True
        settings = read_settings(*self.layers)
        return bool(settings.formats != ("glb",) or settings.bake_lightmaps or (settings.verify and settings.cull_box)
                    or settings.materials == "atlas" or settings.cull_region)

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), default=str)

    @staticmethod
    def from_json(text: str) -> "Job":
        job = json.loads(text)
        source, stem, root = (Path(job[key]) for key in ("source", "stem", "root"))
        return Job(source, stem, root, tuple(job["layers"]), tuple(map(Path, job["protected"])))


Working = Callable[[Job, float, str], object]  # is told the share of a job that is done, and what comes next


@dataclasses.dataclass(frozen=True)
class Result:
    job: Job
    status: Literal["done", "skipped", "failed"]
    error: str = ""
    report: Report = dataclasses.field(default_factory=lambda: Report(), repr=False)  # empty if it failed early
    seconds: float = 0.0

    @property
    def outputs(self) -> list[Path]:
        return [Path(os.path.normpath(self.job.stem.parent / name)) for name in self.report.get("outputs", ())]

    def to_json(self) -> str:
        """Serializes everything but the job, which the receiver already has."""
        return json.dumps([self.status, self.error, self.report, self.seconds])

    @staticmethod
    def from_json(job: Job, text: str) -> "Result":
        return Result(job, *json.loads(text))
