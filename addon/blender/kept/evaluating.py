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
from ..scene_copies import emptied_copy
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
    """Evaluates these objects, hidden ones too, in a scene that has the source's settings and no others.

    That evaluation is not the active one, so Blender writes no animated value back into the objects.
    Simulations, and drivers that name the scene, move only `in_source`.
    """
    with Changes() as changes:
        generated = Generated()
        scene = source if in_source else generated.add(emptied_copy(source))
        evaluation = Evaluation(scene, view_layer_of(scene))
        if in_source:
            changes.callback(evaluation.at, current_frame(source))
            changes.set(source.render, "use_simplify", False)
        for layer in () if in_source else scene.view_layers[1:]:  # each would be evaluated
            scene.view_layers.remove(layer)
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
