"""Evaluates a few objects at any frame, apart from the scene, where that would cost time for every other object."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Depsgraph, Object, Scene

from ..membership import view_layer_of
from ..scene.hiding import mute_viewport_keys
from ..scene.visibility import toggle
from ..temporary import Changes, Generated


class Evaluation:
    def __init__(self, scene: Scene, layer: Any) -> None:
        self._scene, self._layer = scene, layer

    def at(self, frame: float) -> Depsgraph:
        self._scene.frame_set(math.floor(frame), subframe=frame % 1)
        return self._layer.depsgraph


def current_frame(scene: Scene) -> float:
    return scene.frame_current + scene.frame_subframe


@contextmanager
def evaluating(source: Scene, items: Iterable[Object], *, in_source: bool = False) -> Iterator[Evaluation]:
    """Hidden objects too. Simulations, and drivers that read the scene, move only `in_source`.

    Elsewhere the evaluation is not the active one, so Blender writes no animated value back into the objects.
    """
    with Changes() as changes:
        generated = Generated()
        scene = source if in_source else generated.add(bpy.data.scenes.new("~evaluation"))
        evaluation = Evaluation(scene, view_layer_of(scene))
        if in_source:
            changes.callback(evaluation.at, current_frame(source))
        else:
            scene.camera, scene.gravity = source.camera, source.gravity
            for name in ("fps", "fps_base", "use_simplify", "simplify_subdivision"):
                setattr(scene.render, name, getattr(source.render, name))
        changes.callback(generated.remove)
        if items := dict.fromkeys(items):
            visitors = generated.add(bpy.data.collections.new("~visitors"))
            for item in items:
                visitors.objects.link(item)
            scene.collection.children.link(visitors)
        mute_viewport_keys(changes)
        if hidden := {item for item in items if item.hide_viewport}:
            toggle(bpy.data.objects, hidden, "hide_viewport")
            changes.callback(toggle, bpy.data.objects, hidden, "hide_viewport")
        yield evaluation
