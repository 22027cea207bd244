"""Explains, for the report, why each batch is not merged with the others."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..core.batching.lamps import LampLimit
from ..settings import Settings
from .keys import RenderKey
from .stages import Batched

MARKS = {"instanced": "its shape is stored once, and instanced",
         "blended": "it is alpha-blended, and engines sort such objects one by one"}


def reasons_apart(level: Batched, settings: Settings) -> list[str]:
    """Returns a reason for each batch, by comparing its key with the largest batch's. A reason may be empty."""
    keys = [batch.key for batch in level.plan.batches]
    sizes: dict[RenderKey, list[int]] = defaultdict(list)
    for key, batch in zip(keys, level.batches):
        sizes[key].append(len(batch.geometry.positions))
    smallest = {key: sorted(vertices)[:2] for key, vertices in sizes.items()}
    largest = max(range(len(keys)), default=0,
                  key=lambda number: (not keys[number].marks, len(level.batches[number].geometry.triangles)))
    divided = " or ".join([
        *["the engine can skip it"] * (settings.divide != "never"),
        *["fewer lamps reach it"] * bool(LampLimit(level.scene.lamps, settings.target.lamp_limit))])

    def reasons(key: RenderKey, vertices: int) -> Iterator[str]:
        yield from (MARKS.get(why, f"it holds one {why}") for why, _ in key.marks)
        own, usual = _described(key), _described(keys[largest])
        if differing := [name for name in own | usual if own.get(name) != usual.get(name)]:
            yield f"it differs from {level.batches[largest].name} in {', '.join(differing)}"
        if len(two := smallest[key]) > 1:
            if vertices + two[vertices == two[0]] > settings.vertex_cap:
                yield "together with another, it would pass the vertex cap"
            else:
                yield f"it was split off so that {divided or 'its positions stay exact'}"

    return ["; ".join(reasons(key, len(batch.geometry.positions))) for key, batch in zip(keys, level.batches)]


def _described(key: RenderKey) -> dict[str, Any]:
    return key.properties | key.settings | key.light_links | key.mesh.described | {"normals": key.mesh.has_normals}
