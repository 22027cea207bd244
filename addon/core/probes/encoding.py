"""Packs probes and reflections into the text that the engines' scripts read. See docs/reference/file-formats.md."""

import base64
import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..texture.light_curve import LightCurve
from .cells import Cell
from .panoramas import MOST_KEY_LIGHTS, PANORAMA, Reflection
from .rooms import Room

VERSION = 1
HEADER = struct.Struct("<5I8f")
RATIO_STEPS = 32  # for each multiple of a probe's mean


class Counts(NamedTuple):
    nodes: int
    leaves: int
    probes: int
    rooms: int

    @property
    def gpu_bytes(self) -> int:
        """Counts the panoramas with their blurred copies, as half floats. Probes stay on the processor."""
        return self.rooms * PANORAMA[0] * PANORAMA[1] * 20


def encoded(root: Cell, places: Array, harmonics: Array, rooms: Sequence[Room],
            reflections: Sequence[Reflection]) -> str:
    cells = root.all()
    nodes, leaves = [cell for cell in cells if cell.sides], [cell for cell in cells if not cell.sides]
    numbers = {cell: number for number, cell in enumerate(nodes)}
    numbers |= {cell: ~number for number, cell in enumerate(leaves)}
    means = harmonics[:, :1].clip(0, 65504)
    ratios = np.rint(harmonics[:, 1:] / np.maximum(means, 1e-20) * RATIO_STEPS).clip(-127, 127)
    curve = LightCurve.fitting(panoramas := np.array([each.panorama for each in reflections]))
    key_lights = np.zeros((len(rooms), MOST_KEY_LIGHTS, 12))
    for rows, each in zip(key_lights, reflections, strict=True):
        for row, light in zip(rows, each.key_lights):
            row[:] = np.hstack(light)
    blocks: list[tuple[object, str]] = [
        ([cell.plane for cell in nodes], "<f4"), ([[numbers[side] for side in cell.sides] for cell in nodes], "<i4"),
        ([cell.probes for cell in leaves], "<i4"), (places, "<f4"),
        ([[room.lookouts[0], *room.box] for room in rooms], "<f4"), (key_lights, "<f4"), (means, "<f2"),
        (ratios, "i1"), (np.rint(curve.encode(panoramas) * 255), "u1")]
    header = HEADER.pack(VERSION, len(nodes), len(leaves), len(places), len(rooms), *root.box.ravel(), *curve)
    data = header + b"".join(np.asarray(values).astype(kind).tobytes() for values, kind in blocks)
    return base64.b64encode(zlib.compress(data, 9)).decode()


def counts_of(text: str) -> Counts:
    """Raises ValueError if the text is not whole."""
    try:
        data = zlib.decompress(base64.b64decode(text, validate=True))
        counts = Counts(*HEADER.unpack_from(data)[1:5])
    except (zlib.error, struct.error) as error:
        raise ValueError(f"its probes are damaged: {error}") from error
    return counts
