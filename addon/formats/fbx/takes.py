"""Writes clips as FBX takes: one of the whole scene, then one for each further clip."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ...core.arrays import Array
from ...core.mesh.transforms import changes
from ...model.nodes import Channel, Clip
from .file import Long, Record, encode_array, fields, new_record
from .objects import FbxObjects, row, table

TICKS_PER_SECOND = 46_186_158_000
LINEAR_KEYS, STEP_KEYS = (
    fields(KeyAttrFlags=np.array([flags]),
           KeyAttrDataFloat=encode_array(np.array([0, 0, 9.419963346924634e-30, 0]), "f"))
    for flags in (1 << 2 | 1 << 8 | 1 << 13 | 1 << 14, 1 << 1))

# The object and the property that move, the name of their curve node, and the values of each of its curves.
Curves = tuple[Long, str, str, dict[str, Array]]


def add_takes(objects: FbxObjects, takes: Record, clips: Sequence[Clip],
              curves_of: Callable[[Channel], Iterable[Curves]]) -> None:
    by_name = defaultdict(list)
    for clip in clips:
        if clip.take and clip.channels:
            by_name[clip.take].append(clip)
    for name, parts in by_name.items():
        start = 0 if parts[0].is_timeline else min(clip.times[0] for clip in parts)
        ticks = [np.rint((clip.times - start) * TICKS_PER_SECOND).astype(np.int64) for clip in parts]
        first, last = Long(min(each[0] for each in ticks)), Long(max(each[-1] for each in ticks))
        stack = objects.add("AnimationStack", name, "AnimStack", "", table(
            row(f"{span}{end}", "KTime", "Time", "", time)
            for span in ("Local", "Reference") for end, time in (("Start", first), ("Stop", last))))
        layer = objects.attach(objects.add("AnimationLayer", name, "AnimLayer", ""), stack)
        takes.children.append(new_record("Take", name, children=[
            *fields(FileName=f"{name}.tak"), new_record("LocalTime", first, last),
            new_record("ReferenceTime", first, last)]))
        moving = {(target, path): (label, curves, times) for clip, times in zip(parts, ticks)
                  for channel in clip.channels
                  for target, path, label, curves in curves_of(channel)}  # instances share morphs and lenses
        encoded: dict[int, tuple[Record, list[list[Record]]]] = {}
        for (target, path), (label, curves, times) in moving.items():
            if id(curves) not in encoded:
                rows = (row(f"d|{axis}", "Number", "", "A", float(values[0])) for axis, values in curves.items())
                encoded[id(curves)] = table(rows), [_curve(times, values) for values in curves.values()]
            defaults, keys = encoded[id(curves)]
            group = objects.add("AnimationCurveNode", label, "AnimCurveNode", "", defaults)
            objects.attach(objects.attach(group, layer), target, path)
            for axis, records in zip(curves, keys):
                objects.attach(objects.add("AnimationCurve", "", "AnimCurve", "", *records), group, f"d|{axis}")


def _curve(times: Array, values: Array) -> list[Record]:
    """Returns a curve's records, without the keys that equal both of their neighbours. Booleans change in steps."""
    kind, values = STEP_KEYS if values.dtype == bool else LINEAR_KEYS, values.astype(np.float32)
    needed = np.ones(len(values), bool)
    needed[1:-1] = ((values[1:-1] != values[:-2]) | (values[1:-1] != values[2:])) & changes(values)
    return [*fields(
        Default=float(values[0]), KeyVer=4008, KeyTime=encode_array(times[needed], "l"),
        KeyValueFloat=encode_array(values[needed], "f")), *kind, *fields(KeyAttrRefCount=needed.sum()[None])]
