"""Writes a level as a GLB file."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import filterfalse
from typing import cast

import numpy as np

from ...core.mesh.placing import unit_columns
from ...core.mesh.welding import welded_each
from ...model.kept_meshes import kept_meshes, node_properties
from ...model.keys import Reference
from ...model.level import Level
from ...model.nodes import Node, NodeMesh, local_matrices
from ...outputs import Outputs
from ...settings import Settings
from ..colliders import COLLIDERS_SUFFIX
from ..lightmap_table import TABLE_SUFFIX
from ..visibility import VISIBILITY_SUFFIX
from .animations import FROM_Y_UP, add_animations, axes_of, transform_fields, write_visibility
from .batches import batch_nodes
from .document import SIDE_FILES, Document, Json, add_extras, extras_of
from .finishing import write_document
from .meshes import add_kept_mesh, batch_uses, deformed_corners, kept_uses, present
from .pruning import Pins, prune
from .recoding import ImageCodec
from .references import LOD_ERROR, LODS
from .translation import GltfTranslation, Use

Translate = Callable[[list[Use], list[Reference]], GltfTranslation]


def write_glb(level: Level, translate: Translate, settings: Settings, outputs: Outputs,
              images: ImageCodec | None = None) -> list[str]:
    """Returns warnings."""
    return write_document(gltf_document(level, translate, settings, outputs), level, settings, outputs, images)


def gltf_document(level: Level, translate: Translate, settings: Settings, outputs: Outputs) -> Document:
    """`translate` gets what the file shows of the level's materials, lights and cameras."""
    kept = kept_meshes(level)
    meshes = [mesh for mesh in dict.fromkeys(kept.values()) if mesh.used_slots]
    uses = [*(use for batch in level.batches for use in batch_uses(level, batch).values()),
            *(use for mesh in meshes for use in kept_uses(mesh).values())]
    translation = translate(list(dict.fromkeys(uses)),
                            list(dict.fromkeys(node.data for node in level.nodes if node.data)))
    document, numbers = translation.document, {}
    for mesh, welded in zip(meshes, welded_each(list(map(deformed_corners, meshes)))):
        unit_columns(welded.normals.T)
        numbers[mesh] = add_kept_mesh(translation, mesh, welded)
    indices = _add_nodes(level, translation, {mesh: numbers.get(shared) for mesh, shared in kept.items()})
    _add_skins(document, indices)
    add_animations(document, level.clips, indices)
    _forget_side_files(document.json["asset"])
    _note_lightmaps(document, settings, outputs)
    _note_side_files(document, outputs)
    for node in batch_nodes(translation, level, settings):
        _add_root(document, node)
    extras_of(document.json["asset"]).pop(LOD_ERROR, None)  # from an earlier run
    if LODS in document.json.get("extensionsUsed", ()):
        add_extras(document.json["asset"], **{LOD_ERROR: settings.lod_error})
    if any(None not in each.materials for each in translation.appearances.values()):  # UDIM tiles that no face shows
        prune(document, Pins(document.json), {})
    return document


def _add_root(document: Document, node: int) -> None:
    document.json["scenes"][document.json.get("scene", 0)].setdefault("nodes", []).append(node)


def _add_nodes(level: Level, translation: GltfTranslation, meshes: dict[NodeMesh, int | None]) -> dict[Node, int]:
    """Bones that a clip moves stand at rest, since engines take a skeleton's rest pose from its nodes."""
    document, nodes, indices = translation.document, level.nodes, dict[Node, int]()
    moved = {channel.node for clip in level.clips if clip.name for channel in clip.channels}
    matrices, own, above = (np.reshape(each, (-1, 4, 4)) for each in (
        [node.rest if node.rest is not None and node in moved else node.matrix for node in nodes],
        [axes_of(node) for node in nodes], [axes_of(node.parent) for node in nodes]))
    for node, transform in zip(nodes, transform_fields(local_matrices(matrices, own, above))):
        fields = present(name=node.name, mesh=node.mesh and meshes[node.mesh],
                         extras=node.extras | node_properties(level, node))
        fields |= transform
        indices[node] = document.add("nodes", fields | (translation.node_fields[node.data] if node.data else {}))
        if not node.visible:
            write_visibility(document, indices[node], False)
        if node.parent:
            document.json["nodes"][indices[node.parent]].setdefault("children", []).append(indices[node])
        else:
            _add_root(document, indices[node])
    return indices


def _add_skins(document: Document, indices: dict[Node, int]) -> None:
    nodes, skins = list(indices), dict[object, int]()
    for node in nodes:
        if node.skins and "mesh" in document.json["nodes"][indices[node]]:
            skin = node.skins[0]
            binds = (skin.inverse_binds @ FROM_Y_UP).transpose(0, 2, 1).astype(np.float32)
            binds[:, :, 3] = 0, 0, 0, 1
            if (key := (skin.joints, binds.tobytes())) not in skins:
                skins[key] = document.add("skins", {
                    "name": skin.armature.name, "joints": [indices[joint] for joint in skin.joints],
                    "inverseBindMatrices": document.add_accessor(binds.reshape(-1, 16), None)})
            document.json["nodes"][indices[node]]["skin"] = skins[key]
    armatures, bare = dict[Node | None, Node](), defaultdict(list)  # only a skin makes bones a skeleton
    for bone in (node for node in nodes if node.kind == "bone" and node.parent):
        armatures[bone] = armatures.get(bone.parent) or cast(Node, bone.parent)
        bare[armatures[bone]].append(indices[bone])
    skinning = {node.skins[0].armature for node in nodes if node.skins}
    for armature in filterfalse(skinning.__contains__, bare):
        document.add("skins", {"name": armature.name, "joints": bare[armature]})


def _forget_side_files(asset: Json) -> None:
    """An input that Drawless wrote has the digests of its own. Other values under these names are the user's."""
    for name in SIDE_FILES:
        if re.fullmatch("[0-9a-f]{64}", str(extras_of(asset).get(name))):
            del asset["extras"][name]


def _note_side_files(document: Document, outputs: Outputs) -> None:
    """A digest tells a loader that there is such a file, and makes Godot import again when only that changes."""
    for name, suffix in (("collision", COLLIDERS_SUFFIX), ("visibility", VISIBILITY_SUFFIX)):
        if (path := outputs.path(suffix)) in outputs.paths:
            add_extras(document.json["asset"], **{name: hashlib.sha256(outputs.staged(path).read_bytes()).hexdigest()})


def _note_lightmaps(document: Document, settings: Settings, outputs: Outputs) -> None:
    """The digest tells a loader that there are lightmaps, and makes Godot import again after a new bake."""
    if outputs.path(TABLE_SUFFIX) not in outputs.paths:
        return
    table = outputs.staged(outputs.path(TABLE_SUFFIX)).read_bytes()
    digest = hashlib.sha256(table)
    for lightmap in json.loads(table)["lightmaps"]:
        if lightmap["image"]:
            digest.update(outputs.staged(outputs.folder / lightmap["image"]).read_bytes())
    add_extras(document.json["asset"], lightmaps=digest.hexdigest())
    if settings.engine == "godot":  # it renames nodes, and the table goes by name
        for node in document.json.get("nodes", []):
            add_extras(node, drawless_name=node.get("name", ""))
