"""Plans a run as a list of jobs. Nothing here needs Blender."""

import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...errors import UsageError
from ...model.jobs import Job
from ...settings import read_values
from .inputs import absolute, comparable, find_scenes
from .project import find_project, read_project


def plan_jobs(
    inputs: Iterable[Path], output: Path, values: Mapping[str, object], config: Path | None = None,
) -> list[Job]:
    """Raises UsageError, before any work is done, if a setting or a settings file is wrong."""
    flags = read_values(values)
    root = absolute(output)
    scenes = find_scenes(inputs, root)
    if not scenes:
        raise UsageError("Name a scene or a folder of scenes.")
    names = [(comparable(path.name), path) for source in scenes for path in {source, Path(os.path.realpath(source))}]
    read_once = functools.cache(read_project)
    jobs = []
    for source, stem in scenes.items():
        project = absolute(config) if config else find_project(source)
        layers = (*(read_once(project).layers(source) if project else ()), flags)
        prefix = comparable(stem.name) + "."
        protected = tuple(path for name, path in names if name.startswith(prefix))
        jobs.append(Job(source, stem, root, tuple(filter(None, layers)), protected))
    return jobs
