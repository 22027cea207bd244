"""Adds objects and the connections between them to an FBX file that is being written."""

import struct
from collections import Counter
from collections.abc import Iterable
from itertools import count, filterfalse
from typing import Any

from .file import FbxFile, Long, Record, Value, decode_text, fields, new_record

SCENE = Long(0)
ID = struct.Struct("<cq")


def id_of(record: Record) -> Long:
    return Long(ID.unpack_from(record.encoded)[1])


def ends_of(link: Record) -> tuple[Long, Long]:
    """Returns the ids of a connection's child and of the parent that it is attached to."""
    part, whole = (Long(ID.unpack(value)[1]) for value in link.values()[1:3])
    return part, whole


def remove_objects(file: FbxFile, ids: set[Long]) -> None:
    """Removes these objects, and every link that ends at one of them."""
    objects, links = file.root.one(b"Objects"), file.root.one(b"Connections")
    objects.children = [record for record in objects.children if id_of(record) not in ids]
    links.children = [link for link in links.children if ids.isdisjoint(ends_of(link))]


def row(name: str, kind: str, label: str, flags: str, *values: Value) -> Record:
    """Returns one property for a `table`."""
    return new_record("P", name, kind, label, flags, *values)


def table(rows: Iterable[Record] = ()) -> Record:
    return new_record("Properties70", children=rows)


def user_row(name: str, value: Any) -> Record:
    """Returns a custom property. A value that is no number and no vector becomes text."""
    if isinstance(value, int) and -2**31 <= value < 2**31:
        return row(name, "int", "Integer", "U", value)
    if isinstance(value, float):
        return row(name, "double", "Number", "U", value)
    if isinstance(value, list) and len(value) == 3 and all(isinstance(each, int | float) for each in value):
        return row(name, "Vector", "", "U", *map(float, value))
    return row(name, "KString", "", "U", str(value))


class FbxObjects:
    def __init__(self, file: FbxFile) -> None:
        self._root = file.root
        self._objects, self._links = (file.root.one(name).children for name in (b"Objects", b"Connections"))
        self._ids = filterfalse(set(map(id_of, self._objects)).__contains__, map(Long, count(1_000_000)))

    def add(self, kind: str, name: str, name_class: str, subtype: str, *children: Record) -> Long:
        number = next(self._ids)
        self._objects.append(new_record(kind, number, f"{name}\0\1{name_class}", subtype, children=children))
        return number

    def attach(self, part: Long, whole: Long, to_property: str = "") -> Long:
        """Connects `part` to `whole`, and returns `part`.

        A model's materials are numbered in the order of these calls.
        """
        self._links.append(new_record("C", *(("OP", part, whole, to_property) if to_property else ("OO", part, whole))))
        return part

    def count_types(self) -> None:
        """Brings the file's definitions up to date."""
        definitions = self._root.one(b"Definitions")
        counts = Counter(record.name.decode() for record in self._objects) + Counter(["GlobalSettings"])
        known = {decode_text(kind.encoded): kind.children[1:] for kind in definitions.all(b"ObjectType")}
        definitions.children = [*fields(Version=100, Count=counts.total()), *(
            new_record("ObjectType", kind, children=[*fields(Count=number), *known.get(kind, ())])
            for kind, number in counts.items())]
