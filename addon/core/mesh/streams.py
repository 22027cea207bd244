"""Vertex data as a table of streams. Welding, placing, splitting and reordering loop over it, whatever it holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import count, takewhile
from typing import Any, Literal, NamedTuple

import numpy as np

from ..arrays import Array, rows


class Stream(NamedTuple):
    """The key of one column of the table."""

    name: str  # as glTF calls the attribute
    kind: Literal["point", "normal", "tangent", "plain"]  # how it transforms; a tangent's fourth value is its sign
    missing: tuple[float, ...]  # the value of a vertex whose mesh lacks the stream
    label: str = ""  # what its source calls it, if that is not its name


Streams = dict[Stream, Array]  # each (vertices, len(missing))

POSITION = Stream("POSITION", "point", (0, 0, 0))
NORMAL = Stream("NORMAL", "normal", (0, 0, 1))
TANGENT = Stream("TANGENT", "tangent", (1, 0, 0, 1))
LIGHTMAP_SLOT = 1  # engines find lightmap UVs by position


@cache
def uv_stream(slot: int) -> Stream:
    return Stream(f"TEXCOORD_{slot}", "plain", (0, 0))  # what Blender's shaders read from a mesh without the layer


@cache
def colour_stream(slot: int) -> Stream:
    return Stream(f"COLOR_{slot}", "plain", (1, 1, 1, 1))  # linear; engines multiply by it


def layer_streams(uvs: Iterable[Array], colours: Iterable[Array]) -> Streams:
    return dict(zip(map(uv_stream, count()), uvs)) | dict(zip(map(colour_stream, count()), colours))


def is_layer(stream: Stream) -> bool:
    return stream.name.startswith(("TEXCOORD_", "COLOR_"))


@dataclass
class VertexData:
    streams: Streams

    @property
    def normals(self) -> Array:
        return self.streams[NORMAL]

    @property
    def uvs(self) -> list[Array]:
        return [self.streams[key] for key in takewhile(self.streams.__contains__, map(uv_stream, count()))]

    @property
    def colours(self) -> list[Array]:
        return [self.streams[key] for key in takewhile(self.streams.__contains__, map(colour_stream, count()))]


def filled(stream: Stream, length: int, dtype: Any = np.float32) -> Array:
    """The values of a mesh that lacks the stream. They are read-only."""
    return np.broadcast_to(np.array(stream.missing, dtype), (length, len(stream.missing)))


def gathered(streams: Streams, vertices: Array) -> Streams:
    return {stream: rows(values, vertices) for stream, values in streams.items()}


def concatenated(tables: list[Streams], lengths: list[int]) -> Streams:
    """Every stream that any of the tables has, filled in where one lacks it."""
    types = {stream: values.dtype for table in tables for stream, values in table.items()}
    return {stream: np.concatenate([table[stream] if stream in table else filled(stream, length, dtype)
                                    for table, length in zip(tables, lengths, strict=True)])
            for stream, dtype in types.items()}
