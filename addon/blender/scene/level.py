"""Reads a Blender scene into the model's Scene."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import bpy
import numpy as np
from bpy.types import Scene

from ...model.assembly import assemble, with_region
from ...model.keys import as_json
from ...model.report import Report
from ...model.scene import Scene as ModelScene
from ...model.sources import FREE, Source
from ...model.stages import Batched
from ...settings import Settings
from ..materials.images import read_image
from ..materials.library import Materials
from ..materials.lightmap_images import IMAGE, read_lightmaps
from ..result_record import taken_names
from ..temporary import Generated
from .classifying import Classifier, Scope, Verdicts
from .freedom import blocks_light, freedoms
from .instances import Instances, Part
from .regions import read_view_volumes
from .viewpoint import find_camera_axes, find_viewpoint

L = TypeVar("L", bound=ModelScene | Batched, covariant=True)
M = TypeVar("M", bound=ModelScene | Batched)


@dataclass(frozen=True)
class InBlender(Generic[L]):
    """A level at any stage, with the Blender data behind it.

    It owns the generated data-blocks until `discard` removes them or `build_scene` takes them.
    """

    level: L
    scene: Scene
    verdicts: Verdicts
    instances: Instances  # its parts are the level's sources, in order
    materials: Materials
    generated: Generated

    @property
    def report(self) -> Report:
        return self.level.report

    @property
    def contents(self) -> ModelScene:
        """The model's scene, at whichever stage the level is."""
        level: ModelScene | Batched = self.level
        return level.scene if isinstance(level, Batched) else level

    @property
    def parts(self) -> Iterator[tuple[Part, Source]]:
        return zip(self.instances.parts, self.contents.sources, strict=True)

    def at_stage(self, level: M) -> "InBlender[M]":
        return InBlender(level, self.scene, self.verdicts, self.instances, self.materials, self.generated)

    def discard(self) -> None:
        self.generated.remove()


SceneLevel = InBlender[ModelScene]  # as it was read
SceneResult = InBlender[Batched]


def read_level(scene: Scene, settings: Settings, scope: Scope | None, materials: Materials) -> SceneLevel:
    viewpoint = find_viewpoint(scene, settings)
    classifier = Classifier(scene, settings, scope, materials)
    verdicts, instances = classifier.verdicts, classifier.instances
    level = assemble(scene.name, _sources(classifier, materials), instances.part_numbers, instances.matrices, settings)
    level = with_region(level, read_view_volumes(scene, settings, verdicts))
    # Lights that do not render count too: the game may switch them on.
    has_shadows = any(item.type == "LIGHT" and item.data.use_shadow
                      for item in (*scene.objects, *verdicts.members, *verdicts.kept_members))
    lightmaps, missing = read_lightmaps(scene, settings.lightmaps, materials.generated)
    level = replace(level, viewpoint=viewpoint, has_shadows=has_shadows, lightmaps=lightmaps, lamps=classifier.lamps,
                    suns=classifier.suns, camera_axes=find_camera_axes(scene, settings),
                    taken_names=frozenset(taken_names(bpy.data.objects, scene)))
    level = level.reporting({
        "kept": [{"name": item.name, "kind": reason.kind, "reason": reason.text}
                 for item, reason in (verdicts.kept_members | verdicts.kept).items()],
        "not_rendered": [item.name for item in verdicts.members if item in verdicts.unrendered],
        "warnings": verdicts.warnings}).warned(*level.report["warnings"], *_missing_libraries(verdicts), *missing)
    return InBlender(level, scene, verdicts, instances, materials, materials.generated)


def _sources(classifier: Classifier, materials: Materials) -> list[Source]:
    verdicts, instances = classifier.verdicts, classifier.instances
    times = np.bincount(instances.part_numbers, minlength=len(instances.parts)).tolist()
    kept = freedoms({part: shown for part, shown in zip(instances.parts, times) if not classifier.merges(part)},
                    verdicts)

    def source(part: Part) -> Source:
        (key, tile), item, merges = classifier.keys.get(part, (None, None)), part.item, part not in kept
        if key and merges and item.data and (properties := materials.keys.properties(item.data)):
            key = key.with_mesh(properties=json.dumps(as_json(properties), sort_keys=True))
        image = item.get(IMAGE)
        reason = None if merges else verdicts.kept.get(part.owner) or verdicts.kept_members.get(part.holder)
        return Source(item.name, tuple(each.name for each in (part.owner, *part.via) if each != item), part.mesh,
                      tuple(map(materials.read, part.materials)), key, merges, kept.get(part, FREE), tile,
                      read_image(image) if image else None,
                      merges or (blocks_light(part.owner, verdicts) and blocks_light(item, verdicts)),
                      kept_as=reason.kind if reason else "", kept_by=reason.properties if reason else ())

    return list(map(source, instances.parts))


def _missing_libraries(verdicts: Verdicts) -> Iterator[str]:
    for item in verdicts.members if bpy.data.libraries else ():
        for block in (item, item.data, item.instance_collection):
            if block and block.is_missing:
                yield f"{item.name} needs {block.name} from the library {block.library.filepath}, which is missing."
