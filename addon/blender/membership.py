"""Finds the objects of a scene or a collection, and the collections from which each takes its settings."""

from collections.abc import Iterator
from dataclasses import dataclass

import bpy
from bpy.types import Collection, LayerCollection, Object, Scene, ViewLayer


@dataclass(frozen=True)
class Membership:
    collections: tuple[Collection, ...]  # nearest first
    renders: bool  # as far as the collections decide
    holdout: bool = False
    indirect_only: bool = False


NOWHERE = Membership((), True)  # of an object that takes nothing from a collection


def view_layer_of(scene: Scene) -> ViewLayer:
    return bpy.context.view_layer if scene == bpy.context.scene else scene.view_layers[0]


def with_backgrounds(view_layer: ViewLayer) -> list[ViewLayer]:
    """Returns this view layer, then the one that Blender shows of each background scene behind it."""
    layers = [view_layer]
    if view_layer.id_data.background_set:
        view_layer.update()  # a background that was never shown has no layer collections yet
    while scene := layers[-1].id_data.background_set:
        layers.append(next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0]))
    return layers


def scene_members(view_layer: ViewLayer) -> dict[Object, Membership]:
    """Returns every object outside excluded collections, also those of background scenes."""
    def walk(layer: LayerCollection, above: Membership) -> Iterator[tuple[Collection, Membership]]:
        here = Membership((layer.collection, *above.collections), above.renders and not layer.collection.hide_render,
                          layer.holdout, layer.indirect_only)
        if not layer.exclude:
            yield layer.collection, here
        for child in layer.children:
            yield from walk(child, here)

    return _members(pair for each in with_backgrounds(view_layer)
                    for pair in walk(each.layer_collection, NOWHERE))


def instanced_members(collection: Collection) -> dict[Object, Membership]:
    def walk(inner: Collection, above: Membership) -> Iterator[tuple[Collection, Membership]]:
        here = Membership((inner, *above.collections), above.renders and not inner.hide_render)
        yield inner, here
        for child in inner.children:
            yield from walk(child, here)

    return _members(walk(collection, NOWHERE))


def _members(collections: Iterator[tuple[Collection, Membership]]) -> dict[Object, Membership]:
    """Joins memberships. An object in several collections renders if one does, and takes settings from them all."""
    members: dict[Object, Membership] = {}
    for collection, membership in collections:
        for item in collection.objects:
            earlier = members.setdefault(item, membership)
            if earlier is not membership:
                by_nearness = sorted((pair for chain in (earlier.collections, membership.collections)
                                      for pair in enumerate(chain)), key=lambda pair: pair[0])
                members[item] = Membership(
                    tuple(dict.fromkeys(holder for _, holder in by_nearness)), earlier.renders or membership.renders,
                    earlier.holdout or membership.holdout, earlier.indirect_only or membership.indirect_only)
    return members
