"""Tracks changes to Blender's data and the data-blocks that Drawless made, so that both can be taken back."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import bpy
from bpy.types import ID, Object

Block = TypeVar("Block", bound=ID)

COLLECTIONS = {"OBJECT": "objects", "MESH": "meshes", "MATERIAL": "materials", "COLLECTION": "collections",
               "SCENE": "scenes", "IMAGE": "images", "NODETREE": "node_groups"}


class Generated:
    """Data-blocks that belong to one run, each with the name that it should have in an exported file."""

    def __init__(self) -> None:
        self.names: dict[ID, str] = {}

    def add(self, block: Block, name: str = "") -> Block:
        self.names[block] = name
        return block

    def remove(self) -> None:
        if self.names:
            bpy.data.batch_remove(list(self.names))
        self.names.clear()


class Changes(ExitStack):
    """Records changes. Leaving the `with` block takes them back, last first."""

    def set(self, target: Any, attribute: str, value: object) -> None:
        before = getattr(target, attribute)
        if before != value:
            setattr(target, attribute, value)
            self.callback(setattr, target, attribute, before)

    def add_property(self, target: ID, name: str, value: object) -> None:
        if name not in target:
            target[name] = value
            self.callback(target.__delitem__, name)

    def reparent(self, child: Object, parent: Object) -> None:
        inverse = child.matrix_parent_inverse.copy()  # setting a parent clears it
        self.callback(setattr, child, "matrix_parent_inverse", inverse)
        self.set(child, "parent", parent)
        child.matrix_parent_inverse = inverse

    def claim_names(self, generated: Generated) -> None:
        for block, name in generated.names.items():
            if name:
                self.claim_name(block, name)

    def claim_name(self, block: ID, name: str) -> None:
        """Renames a data-block. Names are unique in a file, so any other that has this one is renamed meanwhile."""
        if block.name != name:
            holder = getattr(bpy.data, COLLECTIONS[block.id_type]).get((name, None))
            if holder:
                self.set(holder, "name", f"~{holder.as_pointer():x}")
            self.set(block, "name", name)


@contextmanager
def indirect_links_kept() -> Iterator[None]:
    """Makes indirectly linked data indirect again at the end, by saving a throwaway copy of the file.

    Blender takes linked data for directly linked once anything local has used it, and looks again only on saving.
    """
    indirect = [block for block in bpy.data.user_map() if block.is_library_indirect] if bpy.data.libraries else []
    try:
        yield
    finally:
        if not all(block.is_library_indirect for block in indirect):
            # Writing linked data to a .blend spoils 4.3's table of names. Saving mends that, and reports an error.
            with tempfile.TemporaryDirectory() as folder, suppress(RuntimeError):
                bpy.ops.wm.save_as_mainfile(filepath=str(Path(folder, "copy.blend")), copy=True, relative_remap=False,
                                            compress=False)
