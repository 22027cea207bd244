"""Builds the result scene as a .blend file holds it, for the time of writing or verifying that file.

Kept objects are the source's own, so what they need is changed and then changed back.
"""

from bpy.types import Collection, Object

from ..kept.tree import INVISIBLE_TYPES
from ..result.assembling import Assembly
from ..result_record import RESULT_SUFFIX
from ..scene.level import SceneResult
from ..scene.prefabs import instanced_collection, is_template
from ..scene_copies import emptied_copy, resume_physics
from ..temporary import Changes, Generated
from .kept_objects import update_kept_objects


class FileScene(Assembly):
    def __init__(self, read: SceneResult, changes: Changes) -> None:
        generated = Generated()
        changes.callback(generated.remove)
        super().__init__(read, generated.add(emptied_copy(read.scene), read.scene.name + RESULT_SUFFIX), generated)
        self.changes = changes
        self.scene.view_layers[0].update()  # makes Blender forget which of the source's objects were hidden
        if read.verdicts.scene_is_referenced:  # such as by a driver, which must read the frame of this scene
            read.scene.user_remap(self.scene)
            changes.callback(self.scene.user_remap, read.scene)
        self.add_kept()
        if items := list(self.scene.objects):
            self._add_ancestors(self.collection("Kept"), set(items), items)
        update_kept_objects(read, changes, generated)
        self.batches = self.add_batches(read.level.batches)
        resume_physics(self.scene)

    def complete_remainders(self) -> None:
        """Gives the kept members of prefabs the parents that they would otherwise lose."""
        in_scene = set(self.scene.objects)
        for remainder in filter(None, self.remainders.values()):
            # A template needs its own parent to stay hidden.
            self._add_ancestors(remainder, in_scene | set(remainder.objects),
                                [item for item in remainder.objects if not is_template(item)])

    def _add_ancestors(self, collection: Collection, present: set[Object], pending: list[Object]) -> None:
        for item in pending:
            needed = [each.object for each in item.modifiers if each.type == "ARMATURE" and each.object]
            parent = item.parent
            is_instanced = is_template(item) and parent not in self.verdicts.members  # where the parent is scattered
            if parent and parent not in present and parent not in self.generated.names and (
                    item.parent_type == "OBJECT" and parent.type != "ARMATURE" and not is_instanced):
                self.changes.reparent(item, self._empty_for(parent, present))
            for other in (*needed, item.parent):
                if other and other not in present and other.type in INVISIBLE_TYPES:
                    collection.objects.link(other)
                    present.add(other)
                    pending.append(other)

    def _empty_for(self, parent: Object, present: set[Object]) -> Object:
        """Returns an empty to replace a parent.

        It is a plain copy if the stand-in would show its collection once more.
        """
        empty = self.stand_in(parent)
        if instanced_collection(empty) and empty not in present:
            empty = self.generated.add(empty.copy())
            empty.instance_type = "NONE"
        return empty

    def claim_names(self) -> None:
        present = set(self.scene.objects)
        for item in filter(present.__contains__, self.stand_ins):
            self.generated.names[self.stand_ins[item]] = ""  # the object itself is in the file too
        for generated in (self.read.generated, self.generated):
            self.changes.claim_names(generated)
