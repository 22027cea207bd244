"""Makes a glTF document of a level. finishing.py writes that as a GLB file."""

from collections import defaultdict
from collections.abc import Callable
from itertools import filterfalse
from typing import cast

import numpy as np

from ...core.mesh.placing import unit_columns
from ...core.mesh.welding import welded_each
from ...model.kept_meshes import kept_meshes, node_properties
from ...model.keys import Reference
from ...model.nodes import Node, NodeMesh, local_matrices
from ...model.stages import Batched
from ...settings import Settings
from ..lightmap_table import table_meshes
from .animations import FROM_Y_UP, add_animations, axes_of, transform_fields, write_visibility
from .batches import batch_nodes
from .document import Document, add_extras, extras_of
from .meshes import add_kept_mesh, batch_uses, deformed_corners, kept_uses, present
from .pruning import Pins, prune
from .references import LOD_ERROR, LODS
from .translation import GltfTranslation, Use

Translate = Callable[[list[Use], list[Reference]], GltfTranslation]


def gltf_document(level: Batched, translate: Translate, settings: Settings) -> Document:
    """Builds the document. `translate` converts the materials, lights and cameras that the level uses to glTF."""
    kept = kept_meshes(level)
    meshes = [mesh for mesh in dict.fromkeys(kept.values()) if mesh.used_slots]
    uses = [*(use for batch in level.batches for use in batch_uses(level, batch).values()),
            *(use for mesh in meshes for use in kept_uses(mesh).values())]
    translation = translate(list(dict.fromkeys(uses)),
                            list(dict.fromkeys(node.data for node in level.scene.nodes if node.data)))
    document, numbers = translation.document, {}
    for mesh, welded in zip(meshes, welded_each(list(map(deformed_corners, meshes)))):
        unit_columns(welded.normals.T)
        numbers[mesh] = add_kept_mesh(translation, mesh, welded)
    indices = _add_nodes(level, translation, {mesh: numbers.get(shared) for mesh, shared in kept.items()})
    _add_skins(document, indices)
    add_animations(document, level.scene.clips, indices)
    if settings.target.renames_nodes and table_meshes(level, settings) is not None:
        for each in document.json.get("nodes", ()):  # the importer renames nodes, and the lightmap table goes by name
            add_extras(each, drawless_name=each.get("name", ""))
    for node in batch_nodes(translation, level, settings):
        _add_root(document, node)
    extras_of(document.json["asset"]).pop(LOD_ERROR, None)  # from an earlier run
    if settings.lods or LODS in document.json.get("extensionsUsed", ()):  # also if only its leaves are to stay
        add_extras(document.json["asset"], **{LOD_ERROR: settings.lod_error})
    if any(None not in each.materials for each in translation.appearances.values()):  # UDIM tiles that no face shows
        prune(document, Pins(document.json), {})
    return document


def _add_root(document: Document, node: int) -> None:
    document.json["scenes"][document.json.get("scene", 0)].setdefault("nodes", []).append(node)


def _add_nodes(level: Batched, translation: GltfTranslation, meshes: dict[NodeMesh, int | None]) -> dict[Node, int]:
    """Adds the kept nodes. Animated bones are written at rest, since engines take the rest pose from the nodes."""
    document, nodes, indices = translation.document, level.scene.nodes, dict[Node, int]()
    moved = {channel.node for clip in level.scene.clips if clip.name for channel in clip.channels}
    matrices, own, above = (np.reshape(each, (-1, 4, 4)) for each in (
        [node.rest if node.rest is not None and node in moved else node.matrix for node in nodes],
        [axes_of(node) for node in nodes], [axes_of(node.parent) for node in nodes]))
    for node, transform in zip(nodes, transform_fields(local_matrices(matrices, own, above))):
        fields = present(name=node.name, mesh=node.mesh and meshes[node.mesh],
                         extras=node.extras | node_properties(level.scene, node))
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
