"""Reads what a walk needs of a scene: where it starts, hidden colliders, and the travel of what is animated."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from ..model.carriers import carriers_of
from ..settings import Settings
from ..settings.walking import no_such_start
from .kept.evaluating import current_frame, evaluating
from .kept.nodes import with_nodes
from .scene.level import SceneLevel


def with_walk_inputs(read: SceneLevel, settings: Settings, formats: Container[str]) -> SceneLevel:
    """Adds starts and carriers to the level. It always uses a GLB's clips, so the walk is the same for any format."""
    objects = read.scene.objects
    for name in settings.walk_from:
        if name not in objects:
            raise no_such_start(name, objects.keys())
    items = [objects[name] for name in dict.fromkeys(settings.walk_from)]
    with evaluating(read.scene, items) as evaluation:  # a hidden object's matrix may be stale
        depsgraph = evaluation.at(current_frame(read.scene))
        starts = tuple((item.name, np.array(item.evaluated_get(depsgraph).matrix_world)[:3, 3]) for item in items)
    kept = (read if "glb" in formats else with_nodes(read, ["glb"])).level
    return read.at_stage(replace(read.level, starts=starts,
                                 carriers=tuple(carriers_of(kept.nodes, kept.clips, kept.sources))))
