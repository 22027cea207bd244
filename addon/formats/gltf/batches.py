"""Writes batches as glTF nodes: plain, with GPU instances, or with a child for each instance."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Array
from ...core.batching.instancing import Instances
from ...core.mesh.geometry import y_up
from ...core.mesh.transforms import Y_UP, decomposed, translation_matrix
from ...model.batches import Batch
from ...model.keys import as_json
from ...model.stages import Batched
from ...settings import Settings
from .animations import FROM_Y_UP, NO_TRANSFORM, transform_fields
from .document import Document, Json
from .meshes import add_batch_mesh
from .nodes import INSTANCE_TILE, INSTANCE_TRANSFORM
from .references import INSTANCING
from .translation import GltfTranslation

MIRROR = (-1.0, 1.0, 1.0)


def batch_nodes(translation: GltfTranslation, level: Batched, settings: Settings) -> Iterator[int]:
    document, meshes = translation.document, dict[object, int]()
    for batch in level.batches:
        if (content := batch.content if batch.instances else batch) not in meshes:
            meshes[content] = add_batch_mesh(translation, level, batch)
        node: Json = {"name": batch.name, "translation": y_up(batch.origin[None])[0].tolist(),
                      "extras": as_json(batch.key.properties)}
        if not batch.instances:
            node["mesh"] = meshes[content]
        elif settings.has_gpu_instances:
            node |= {"mesh": meshes[content], **_gpu_instances(document, batch.instances, batch.origin)}
        else:
            node["children"] = _children(document, batch, meshes[content])
        yield document.add("nodes", node)


def _around(origin: Array, matrices: Array) -> Array:
    return Y_UP @ translation_matrix(-origin) @ matrices @ FROM_Y_UP


def _gpu_instances(document: Document, instances: Instances, origin: Array) -> Json:
    """Returns a node's instancing fields. A mirror goes on the node, since engines flip no winding per instance."""
    matrices = _around(origin, instances.matrices)
    parts = decomposed(np.diag((*MIRROR, 1)) @ matrices if instances.is_mirrored else matrices)
    values = {name: part for name, part, usual in zip(INSTANCE_TRANSFORM, parts, NO_TRANSFORM)
              if name == "TRANSLATION" or not np.allclose(part, usual, 0, 2e-7)}
    values |= {} if instances.tiles is None else {INSTANCE_TILE: instances.tiles}
    document.require(INSTANCING)
    attributes = {name: document.add_accessor(each.astype(np.float32), None) for name, each in values.items()}
    return {"extensions": {INSTANCING: {"attributes": attributes}}} | ({"scale": list(MIRROR)} if instances.is_mirrored
                                                                       else {})


def _children(document: Document, batch: Batch, mesh: int) -> list[int]:
    copies = batch.copies
    transforms = transform_fields(_around(batch.origin, np.array([copy.matrix for copy in copies])))
    return [document.add("nodes", {"name": copy.name, "mesh": mesh, "extras": as_json(copy.key.properties)} | transform)
            for copy, transform in zip(copies, transforms)]
