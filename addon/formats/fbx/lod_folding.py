"""Undoes `generated_lods.py` in a file, so that the file can be compared with its source."""

from collections import defaultdict

from .file import FbxFile, Long, decode_text, encode_value
from .generated_lods import HEIGHTS
from .lod_groups import TYPE
from .objects import ends_of, id_of, remove_objects


def fold_groups(file: FbxFile, levels: dict[Long, list[Long]]) -> None:
    """Makes each of these groups the mesh of its first level, and drops the others."""
    objects, links = file.root.one(b"Objects"), file.root.one(b"Connections")
    records, parts = {id_of(record): record for record in objects.children}, defaultdict(list)
    group_of = {encode_value(own[0]): encode_value(group) for group, own in levels.items()}
    for link in links.children:
        if (whole := link.values()[2]) in group_of:
            link.encoded = b"".join([*link.values()[:2], group_of[whole], *link.values()[3:]])
        parts[ends_of(link)[1]].append(ends_of(link)[0])
    for record in (record for pose in objects.all(b"Pose") for record in pose.walk() if record.name == b"Node"):
        record.encoded = group_of.get(record.encoded, record.encoded)
    gone = [part for group, own in levels.items() for part in parts[group]
            if part in own or records[part].name == b"NodeAttribute"]
    for each in gone:
        gone += [part for part in parts[each] if records[part].name in (b"Geometry", b"Deformer")]
    for group in map(records.__getitem__, levels):
        group.encoded = b"".join([*group.values()[:2], encode_value("Mesh")])
        table = group.one(b"Properties70")
        table.children = [row for row in table.children if decode_text(row.values()[0]) not in (TYPE, HEIGHTS)]
    remove_objects(file, set(gone))
