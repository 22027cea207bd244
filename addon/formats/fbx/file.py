"""Reads and writes binary FBX 7.4 as a tree whose values stay encoded, so that what is not replaced passes through."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...errors import DrawlessError

BINARY_MARK = b"Kaydara FBX Binary"
HEADER_SIZE = 27
RECORD_HEADER = struct.Struct("<IIIB")  # where it ends, its number of values, their size, the size of its name
WIDE_RECORD_HEADER = struct.Struct("<QQQB")  # from version 7500, which is only read
ARRAY = struct.Struct("<cIII")  # its type, its number of values, whether they are compressed, their size
CLOSING_ID_SIZE = 20
CLOSING_SIZE = 140  # the version, zeros and a fixed mark
ARRAY_TYPES = {"d": "<f8", "f": "<f4", "i": "<i4", "l": "<i8"}
SCALARS = {b"B": "<?", b"C": "<b", b"Z": "<b", b"Y": "<h", b"I": "<i", b"F": "<f", b"D": "<d", b"L": "<q"}
SCALAR_SIZES = {code: struct.calcsize(form) for code, form in SCALARS.items()}


@dataclass
class Record:
    name: bytes
    count: int
    encoded: bytes
    children: list["Record"]
    closed: bool  # whether an empty record follows the children

    def all(self, name: bytes) -> list["Record"]:
        return [child for child in self.children if child.name == name]

    def one(self, name: bytes) -> "Record":
        return self.all(name)[0]

    def walk(self) -> Iterator["Record"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def values(self) -> list[bytes]:
        """Returns each encoded value with its type code. The record must not hold an array."""
        values, at = [], 0
        while at < len(self.encoded):
            size = SCALAR_SIZES.get(self.encoded[at:at + 1]) or 4 + struct.unpack_from("<I", self.encoded, at + 1)[0]
            values.append(self.encoded[at:at + 1 + size])
            at += 1 + size
        return values


class Long(int):
    """An id or a time, which has 64 bits."""


Value = str | int | float | bytes | Array  # bytes are encoded already


def encode_value(value: Value) -> bytes:
    if isinstance(value, str):
        data = value.encode(errors="replace")
        return struct.pack("<cI", b"S", len(data)) + data
    if isinstance(value, int):
        return struct.pack("<cq", b"L", value) if isinstance(value, Long) else struct.pack("<ci", b"I", value)
    if isinstance(value, np.ndarray):
        return encode_array(value, "d" if value.dtype.kind == "f" else "i")
    return value if isinstance(value, bytes) else struct.pack("<cd", b"D", value)


def encode_single(value: float) -> bytes:
    return struct.pack("<cf", b"F", value)


def encode_array(values: Array, code: str) -> bytes:
    packed = zlib.compress(np.ascontiguousarray(values, ARRAY_TYPES[code]).data, 1)
    return ARRAY.pack(code.encode(), values.size, 1, len(packed)) + packed


def new_record(name: str, *values: Value, children: Iterable[Record] = ()) -> Record:
    listed = list(children)
    closed = bool(listed) or not values or name in ("AnimationStack", "AnimationLayer")
    return Record(name.encode(), len(values), b"".join(map(encode_value, values)), listed, closed)


def fields(**values: Value) -> list[Record]:
    """Returns one record for each keyword, with its value."""
    return [new_record(name, value) for name, value in values.items()]


def decode_text(value: bytes) -> str:
    """Decodes a string. It cuts off the class that follows an object's name."""
    return value[5:].split(b"\0\1")[0].decode()


def decode_array(value: bytes) -> Array:
    code, _, is_packed, _ = ARRAY.unpack_from(value)
    data = value[ARRAY.size:]
    return np.frombuffer(zlib.decompress(data) if is_packed else data, ARRAY_TYPES[code.decode()])


def decode_values(record: Record) -> list[Any]:
    """Returns a record's numbers and uncut strings, or the numbers of its array."""
    if record.encoded[:1].islower():
        return decode_array(record.encoded).tolist()
    return [struct.unpack(SCALARS[value[:1]], value[1:])[0] if value[:1] in SCALARS
            else value[5:].decode(errors="replace") for value in record.values()]


def version_of(data: bytes) -> int:
    return int.from_bytes(data[HEADER_SIZE - 4:HEADER_SIZE], "little")


class FbxFile:
    def __init__(self, data: bytes) -> None:
        records, end = _read_list(data, HEADER_SIZE, len(data))
        self.root = Record(b"", 0, b"", records, True)
        self._header = data[:HEADER_SIZE]
        self._closing_id, self._closing = data[end:end + CLOSING_ID_SIZE], data[-CLOSING_SIZE:]

    def write(self, path: Path) -> None:
        blocks = [self._header]
        end = _write_list(self.root, blocks, HEADER_SIZE) + CLOSING_ID_SIZE
        with path.open("wb") as file:
            file.writelines([*blocks, self._closing_id, bytes(16 - end % 16), self._closing])


def _read_list(data: bytes, at: int, limit: int) -> tuple[list[Record], int]:
    records, header = [], WIDE_RECORD_HEADER if version_of(data) >= 7500 else RECORD_HEADER
    while at < limit:
        end, count, size, name_size = header.unpack_from(data, at)
        at += header.size
        if not end:
            break
        values_at, children_at = at + name_size, at + name_size + size
        records.append(Record(data[at:values_at], count, data[values_at:children_at],
                              _read_list(data, children_at, end)[0], children_at < end))
        at = end
    return records, at


def _write_list(parent: Record, blocks: list[bytes], at: int) -> int:
    for record in parent.children:
        place = len(blocks)
        blocks += [b"", record.encoded]
        at = _write_list(record, blocks, at + RECORD_HEADER.size + len(record.name) + len(record.encoded))
        if at >= 2**32:
            raise DrawlessError("The level is too large for an FBX file, which holds 4 GB.")
        blocks[place] = RECORD_HEADER.pack(at, record.count, len(record.encoded), len(record.name)) + record.name
    if parent.closed:
        blocks.append(bytes(RECORD_HEADER.size))
        at += RECORD_HEADER.size
    return at
