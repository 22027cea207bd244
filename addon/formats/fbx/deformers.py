"""Writes skins and morphs. In FBX both belong to a geometry, not to the model that shows it."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...model.kept_meshes import KeptMesh
from ...model.nodes import Morph, Node, bind_matrix, lineage
from .file import Long, fields, new_record
from .objects import FbxObjects, table

LEAST_NORMAL = 1.1e-6  # Unity computes normals of its own for a morph that has none above this


def add_morphs(objects: FbxObjects, geometry: Long, mesh: KeptMesh, morphs: Sequence[Morph]) -> list[Long]:
    """Adds the morphs to a geometry, and returns the id of each one's channel."""
    corners, channels = mesh.corners, []
    blend_shape = objects.add("Deformer", mesh.origin.name, "Deformer", "BlendShape", *fields(Version=100))
    objects.attach(blend_shape, geometry)
    for morph in morphs:
        normals = np.zeros_like(morph.offsets)
        normals[corners.corner_points] = morph.normals - corners.normals
        moved = np.flatnonzero(morph.offsets.any(axis=1) | normals.any(axis=1))
        moved = moved if len(moved) else np.zeros(1, int)  # importers refuse an empty shape
        normals[moved[0], 0] += LEAST_NORMAL
        channels.append(objects.attach(objects.add("Deformer", morph.name, "SubDeformer", "BlendShapeChannel", *fields(
            Version=100, DeformPercent=100.0 * morph.weight, FullWeights=np.full(len(moved), 100.0))), blend_shape))
        objects.attach(objects.add("Geometry", morph.name, "Geometry", "Shape", table(), *fields(
            Version=100, Indexes=moved, Vertices=morph.offsets[moved], Normals=normals[moved])), channels[-1])
    return channels


def add_skins(objects: FbxObjects, geometry: Long, node: Node, models: dict[Node, Long], axes: Array) -> None:
    """Adds a node's skins, each with its bind pose. `axes` maps the model's world to the file's."""
    assert node.mesh and node.mesh.deformation
    for skin, (points, joints, weights) in zip(node.skins, node.mesh.deformation.influences, strict=True):
        binds = {each: axes @ bind_matrix(each) for each in (node, *lineage(skin.armature))}
        binds |= zip(skin.joints, binds[node] @ np.linalg.pinv(skin.inverse_binds))
        objects.add("Pose", node.name, "Pose", "BindPose",
                    *fields(Type="BindPose", Version=100, NbPoseNodes=len(binds)),
                    *(new_record("PoseNode", children=fields(Node=models[each], Matrix=matrix.T))
                      for each, matrix in binds.items()))
        deformer = objects.attach(objects.add("Deformer", skin.armature.name, "Deformer", "Skin",
                                              *fields(Version=101, Link_DeformAcuracy=50.0)), geometry)
        for number, joint in enumerate(skin.joints):
            own = joints == number
            cluster = objects.add(
                "Deformer", joint.name, "SubDeformer", "Cluster", *fields(Version=100), new_record("UserData", "", ""),
                *(fields(Indexes=points[own], Weights=weights[own]) if own.any() else ()),
                *fields(Transform=skin.inverse_binds[number].T, TransformLink=binds[joint].T,
                        TransformAssociateModel=binds[skin.armature].T))
            objects.attach(models[joint], objects.attach(cluster, deformer))
