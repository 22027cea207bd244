"""Decides what a run works on. The scene that is shown may be a source, or the result of an earlier run."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import TypeVar

import bpy
from bpy.types import Scene, ViewLayer

from ...model.keys import LIGHTMAP, TILE
from ...model.progress import Progress
from ...settings import Settings
from ...settings.culling import Culling
from ..properties import plain
from ..result_record import BATCHES, HELD, LIGHTMAPS, MADE, RECORD, TILES, UNWRAPPED, listed, result_of, source_of
from ..scene.classifying import Scope
from ..temporary import Changes
from ..unkeyed import unkeyed_edits_kept
from .assembling import STAND_IN_SUFFIX
from .baked_light import show_baked_light, shows_baked_light
from .edits import is_edited

T = TypeVar("T")


@dataclass
class Subject:
    scene: Scene
    settings: Settings
    scope: Scope | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def view_layer(self) -> ViewLayer:
        return self.scene.view_layers.get(bpy.context.view_layer.name, self.scene.view_layers[0])

    @contextmanager
    def in_context(self) -> Iterator[None]:
        with bpy.context.temp_override(scene=self.scene, view_layer=self.view_layer), Changes() as changes:
            if self.scene != source_of(self.scene):
                _prepare_result(self.scene, changes)
            yield

    def name_stand_ins(self, changes: Changes) -> None:
        """Gives the stand-ins of an edited result the names of their objects, which is what files need."""
        for block in listed(self.scene, MADE) if self.scene != source_of(self.scene) else ():
            if block.id_type == "OBJECT" and block.type == "EMPTY":
                changes.claim_name(block, block.name.removesuffix(STAND_IN_SUFFIX))

    def stepping(self, steps: Generator[Progress, None, T], *, for_files: bool = False) -> Generator[Progress, None, T]:
        """Runs each step in the subject's context. The override ends between steps, since Blender redraws then."""
        with unkeyed_edits_kept(self.view_layer), closing(steps):
            while True:
                with self.in_context(), Changes() as names:
                    if for_files:
                        self.name_stand_ins(names)
                    try:
                        progress = next(steps)
                    except StopIteration as finished:
                        return finished.value
                yield progress


def subject_of(shown: Scene, settings: Settings) -> Subject:
    """Returns what to export. An untouched result stands for its source, and an edited one for itself."""
    source = source_of(shown)
    if shown != source:
        return as_edited(shown, settings) if is_edited(shown) else Subject(source, settings)
    result = result_of(source)
    warnings = [f"What was changed in {result.name} is not in this export. To include it, export from that scene."
                ] if result and is_edited(result) else []
    return Subject(source, settings, warnings=warnings)


def merging_only(settings: Settings) -> Settings:
    """Returns the settings without culling and baking, which take something away or take long."""
    return replace(settings, **asdict(Culling()), bake_lightmaps=False)


def as_edited(result: Scene, settings: Settings) -> Subject:
    """Makes an edited result the subject. It is merged and sorted again, so that the cap and the orders hold."""
    again = merging_only(settings)
    warnings = [f"{result.name} was edited, so it is exported in place of its source."
                + (" Culling and baking are not repeated." if again != settings else "")]
    warnings += [f"{item.name} has no lightmap in this export: only an export of the source unwraps kept objects."
                 for item in listed(result, UNWRAPPED)]
    eye = source_of(result).objects.get(settings.camera)
    if eye and settings.camera not in result.objects:  # it was merged
        again = replace(again, camera="", viewpoint=settings.viewpoint or tuple(eye.matrix_world.translation))
    if images := {int(index): image.name for index, image in result[RECORD][LIGHTMAPS].items() if image}:
        again = replace(again, lightmaps=tuple(images.get(index, "") for index in range(max(images) + 1)))
    kept = {*listed(result, HELD), *listed(result, MADE)}.difference(listed(result, BATCHES))
    return Subject(result, again, Scope(frozenset(result.objects) - kept, keep_others=True), warnings)


def _prepare_result(result: Scene, changes: Changes) -> None:
    """Gives a result its real materials back, and its kept objects the tiles that baking gave them."""
    if shows_baked_light(result):
        show_baked_light(result, False)
        changes.callback(show_baked_light, result, True)
    for entry in result[RECORD][TILES]:
        for name in (LIGHTMAP, TILE) if entry["object"] else ():
            changes.add_property(entry["object"], name, plain(entry[name]))
