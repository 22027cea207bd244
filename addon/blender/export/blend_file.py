"""Sets the scene that a .blend file opens on. `bpy.data.libraries.write` sets none."""

import struct
from pathlib import Path

# By the file's first bytes: the size of its header, a block's header, and where that holds the length and the address.
LAYOUTS = {b"BLENDER-v": (12, struct.Struct("<4siQii"), 1, 2), b"BLENDER17": (17, struct.Struct("<4siQqq"), 3, 2)}
CURRENT_SCENE_OFFSET = 24  # in Blender's `FileGlobal`
NAME_WITHIN = 320  # a data-block's name ends within this many bytes of its start


def open_on_scene(path: Path, name: str) -> None:
    """Patches the address of the named scene into the file's globals. The file must be uncompressed."""
    with path.open("r+b") as file:
        position, header, length_field, address_field = LAYOUTS[file.read(9)]
        globals_position = 0
        while file.seek(position) and (fields := header.unpack(file.read(header.size)))[0] != b"ENDB":
            position += header.size
            if fields[0] == b"GLOB":
                globals_position = position
            elif fields[0] == b"SC\0\0" and f"SC{name}\0".encode() in file.read(NAME_WITHIN):
                file.seek(globals_position + CURRENT_SCENE_OFFSET)
                file.write(struct.pack("<Q", fields[address_field]))
                return
            position += fields[length_field]
