"""Makes the viewport show just what renders, for a time, since that is what Blender evaluates."""

from typing import Any

import bpy
import numpy as np
from bpy.types import LayerCollection, Object, ViewLayer

from ..bulk import read_array
from ..membership import with_backgrounds
from ..temporary import Changes
from .hiding import mute_viewport_keys

MOST_TO_UNHIDE = 200  # each costs about a thousandth of evaluating the scene


def show_what_renders(view_layer: ViewLayer, changes: Changes) -> None:
    """In the context's view layer."""
    for layer in with_backgrounds(bpy.context.view_layer):
        changes.callback(_select, list(layer.objects.selected), layer)  # hiding deselects
    changes.set(view_layer.id_data.render, "use_simplify", False)  # it eases editing, and is no part of the level
    mute_viewport_keys(changes)
    for blocks in (bpy.data.collections, bpy.data.objects):
        _follow_render(blocks, "hide_viewport", "hide_render", changes)
    _follow_render(bpy.data.objects, "show_instancer_for_viewport", "show_instancer_for_render", changes)
    for particles in bpy.data.particles:
        if particles.render_type in ("OBJECT", "COLLECTION"):
            changes.set(particles, "display_method", "RENDER")
            changes.set(particles, "display_percentage", 100)
            changes.set(particles, "child_percent", particles.rendered_child_count)
    for layer in with_backgrounds(view_layer):
        hidden = [item for item in layer.objects if item and item.hide_get(view_layer=layer)]
        if len(hidden) > MOST_TO_UNHIDE and layer == view_layer:
            _use_fresh_layer(layer, changes)
        else:
            _unhide(layer, hidden, changes)


def _unhide(view_layer: ViewLayer, hidden: list[Object], changes: Changes) -> None:
    for layer in _layers(view_layer)[1:]:
        changes.set(layer, "hide_viewport", False)
    for item in hidden:
        item.hide_set(False, view_layer=view_layer)
        changes.callback(item.hide_set, True, view_layer=view_layer)


def _select(items: list[Object], view_layer: ViewLayer) -> None:
    for item in items:
        if not item.select_get(view_layer=view_layer):
            item.select_set(True, view_layer=view_layer)


def _follow_render(blocks: Any, for_viewport: str, for_render: str, changes: Changes) -> None:
    """All at once, since Blender goes through the whole file whenever one of these is assigned."""
    differing = np.flatnonzero(read_array(blocks, for_viewport, bool) != read_array(blocks, for_render, bool))
    if len(differing):
        listed = list(blocks)
        chosen = {listed[number] for number in differing.tolist()}
        toggle(blocks, chosen, for_viewport)
        changes.callback(toggle, blocks, chosen, for_viewport)


def toggle(blocks: Any, chosen: set[Any], flag: str) -> None:
    listed = list(blocks)
    wanted = read_array(blocks, flag, bool) ^ np.array([block in chosen for block in listed])
    blocks.foreach_set(flag, wanted)
    for number in np.flatnonzero(read_array(blocks, flag, bool) != wanted).tolist():  # it passes over linked data
        setattr(listed[number], flag, bool(wanted[number]))
    for block in chosen:
        block.update_tag()
    setattr(block, flag, getattr(block, flag))  # tells Blender


def _use_fresh_layer(view_layer: ViewLayer, changes: Changes) -> None:
    """Nothing is hidden in a new view layer, but it must be evaluated from scratch."""
    scene = view_layer.id_data
    fresh = scene.view_layers.new("Drawless")
    changes.callback(scene.view_layers.remove, fresh)
    for model, layer in zip(_layers(view_layer), _layers(fresh), strict=True):
        if layer.exclude != model.exclude:
            layer.exclude = model.exclude
    changes.enter_context(bpy.context.temp_override(scene=scene, view_layer=fresh))


def _layers(view_layer: ViewLayer) -> list[LayerCollection]:
    """Outer ones first."""
    layers = [view_layer.layer_collection]
    for layer in layers:
        layers += layer.children
    return layers
