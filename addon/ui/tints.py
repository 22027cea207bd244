"""The coloured triangles of each preview."""

import colorsys
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from bpy.types import Context, Object

from ..blender.result_record import BATCHES, MADE, SHARED, listed, source_of
from ..blender.scene.instances import Part, read_instances
from ..blender.scene.prefabs import Prefabs
from ..core.arrays import Array, rows, run_starts, stable_order
from .findings import findings_for

KEPT_COLOUR = (1.0, 0.25, 0.0, 0.75)
GRADIENT = np.array([(1.0, 0.95, 0.7), (0.95, 0.55, 0.25), (0.6, 0.2, 0.4), (0.1, 0.07, 0.25)])
LIGHT = np.array([0.36, 0.48, 0.8], np.float32)
GOLDEN_RATIO = 0.618034  # hues this far apart stay distinct longest


@dataclass
class Tint:
    triangles: Array  # (n, 3, 3) in world space
    colours: Any  # RGBA: one, or (n, 4)

    @property
    def triangle_colours(self) -> Array:
        return np.broadcast_to(np.asarray(self.colours, np.float32), (len(self.triangles), 4))


def batch_tints(context: Context) -> list[Tint]:
    """In a result, its batches. In a source, each object in the colour of the first batch that it goes into."""
    scene = context.scene
    kept = _kept_names(context) if scene == source_of(scene) else set()
    if scene != source_of(scene):
        numbers = {batch: number for number, batch in enumerate(listed(scene, BATCHES))}
    else:
        batches = findings.report["batches"] if (findings := findings_for(scene)) else []
        names = {name: number for number, batch in reversed(list(enumerate(batches))) for name in batch["sources"]}
        numbers = {item: names[item.name] for item in scene.objects if item.name in names}
    return _joined([Tint(triangles, _batch_colour(numbers[part.owner]))
                    for part, triangles in _shown_parts(context, numbers) if part.item.name not in kept])


def _batch_colour(number: int) -> tuple[float, ...]:
    return (*colorsys.hsv_to_rgb((0.55 + number * GOLDEN_RATIO) % 1, 0.8, 0.9), 0.6)


def kept_tints(context: Context) -> list[Tint]:
    scene = context.scene
    if scene != source_of(scene):
        parts = _shown_parts(context, {*listed(scene, SHARED), *listed(scene, MADE)} - set(listed(scene, BATCHES)))
    else:
        names = _kept_names(context)
        owners = {item for item in scene.objects if item.name in names or item.instance_collection}
        parts = ((part, triangles) for part, triangles in _shown_parts(context, owners)
                 if part.owner.name in names or part.item.name in names)
    return _joined([Tint(triangles, KEPT_COLOUR) for _, triangles in parts])


def _kept_names(context: Context) -> set[str]:
    findings = findings_for(context.scene)
    return {entry["name"] for entry in findings.report["kept"]} if findings else set()


def order_tints(context: Context) -> list[Tint]:
    tints = []
    for part, triangles in _shown_parts(context, set(context.scene.objects)):
        slots = part.mesh.corners.slots
        order = stable_order(slots)
        starts = run_starts(slots[order])
        counts = np.diff(starts)
        shares = np.empty(len(slots))
        shares[order] = (np.arange(len(slots)) - starts[:-1].repeat(counts)) / np.maximum(counts - 1, 1).repeat(counts)
        tints.append(Tint(triangles, np.tile(graded(shares, GRADIENT), (len(triangles) // len(slots), 1))))
    return [shaded(tint, 0.25) for tint in _joined(tints)]


def graded(shares: Array, gradient: Array) -> Array:
    """(n, 4) an opaque colour for each share from 0 to 1."""
    colours = np.ones((len(shares), 4), np.float32)
    for channel, stops in enumerate(gradient.T):
        colours[:, channel] = np.interp(shares, np.linspace(0, 1, len(stops)), stops)
    return colours


def shaded(tint: Tint, contrast: float) -> Tint:
    """An opaque tint hides the viewport's own shading."""
    first, second, third = tint.triangles.transpose(1, 0, 2)
    normals = np.cross(second - first, third - first)
    facing = np.abs(normals @ LIGHT) / np.maximum(np.linalg.norm(normals, axis=1), 1e-20)
    tint.colours[:, :3] *= 1 - contrast * (1 - facing[:, None])
    return tint


def _shown_parts(context: Context, owners: Container[Object]) -> Iterator[tuple[Part, Array]]:
    """Each part with the triangles of all its instances in turn."""
    instances = read_instances(context.evaluated_depsgraph_get(), owners, Prefabs(()), traced=())
    order = stable_order(instances.part_numbers)
    starts = run_starts(instances.part_numbers[order])
    for first, last in pairwise(starts):
        part = instances.parts[instances.part_numbers[order[first]]]
        corners = part.mesh.corners
        if len(corners.triangles) and part.owner.visible_get() and part.owner.display_type not in ("WIRE", "BOUNDS"):
            matrices = instances.matrices[order[first:last]]
            points = rows(corners.points, corners.corner_points.take(corners.triangles.ravel()))
            yield part, (points @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]).reshape(-1, 3, 3)


def _joined(tints: list[Tint]) -> list[Tint]:
    """One draw call for the whole preview."""
    if not tints:
        return []
    return [Tint(np.concatenate([tint.triangles for tint in tints]),
                 np.concatenate([tint.triangle_colours for tint in tints]))]
