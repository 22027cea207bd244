"""The writers, from a level and a translation that are made by hand, read back by `exported`."""

import struct
from dataclasses import replace

import exported
import numpy as np
import pytest
from levels import level_of, matrix, mesh_data, optimized, source
from solids import WEDGE

from drawless.core.mesh.transforms import Y_UP, stretch_of
from drawless.formats.fbx import FbxTranslation, write_fbx
from drawless.formats.fbx.file import FbxFile, fields, new_record
from drawless.formats.fbx.objects import FbxObjects, row, table
from drawless.formats.fbx.takes import TICKS_PER_SECOND
from drawless.formats.gltf import gltf_document
from drawless.formats.gltf.document import Document
from drawless.formats.gltf.translation import Appearance, GltfTranslation
from drawless.formats.obj import write_obj
from drawless.model.materials import MaterialData
from drawless.model.nodes import Channel, Clip, Deformation, Morph, Node, NodeMesh, Skin, world_matrix
from drawless.outputs import Outputs
from drawless.settings import read_settings

MATERIALS = MaterialData("Oak"), MaterialData("Granite")
MESH = mesh_data(WEDGE, slots=2)
POINTS = np.array(WEDGE[0])
TIMES = np.array([0, 0.5, 1.25])
WITH_NODES = pytest.mark.parametrize("extension", ["glb", "fbx"])


def for_gltf(uses, data):
    document = Document()
    numbers = {name: document.add("materials", {"name": name}) for name in sorted({use.surface.name for use in uses})}
    return GltfTranslation(document, {use: Appearance({None: numbers[use.surface.name]}) for use in uses}, {})


def for_fbx(materials, data):
    file = FbxFile(b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", 7400) + bytes(200))
    axes = table([row("UpAxis", "int", "Integer", "", 1), row("UnitScaleFactor", "double", "Number", "", 100.0)])
    file.root.children = [new_record("FBXHeaderExtension", children=fields(Creator="A test")),
                          new_record("GlobalSettings", children=[axes]),
                          *map(new_record, ("Definitions", "Objects", "Connections", "Takes"))]
    objects = FbxObjects(file)
    return FbxTranslation(file, Y_UP, {each: objects.add("Material", each.name, "Material", "") for each in materials},
                          {})


@pytest.fixture
def write(tmp_path):
    def written(level, extension):
        with Outputs(tmp_path / "level") as outputs:
            if extension == "obj":
                write_obj(level, lambda names: "".join(f"newmtl {name}\n" for name in names.values()), outputs)
            elif extension == "fbx":
                write_fbx(level, for_fbx, read_settings({}), outputs)
            else:
                gltf_document(level, for_gltf, read_settings({})).write(outputs.stage(outputs.path(".glb")))
        return exported.read(tmp_path / f"level.{extension}")

    return written


def with_nodes(nodes, clips=()):
    """A level of these nodes. Those that have a mesh show source 0."""
    kept = source("Kept", MESH, MATERIALS, merges=False)
    level = level_of(*((kept, world_matrix(node)) for node in nodes if node.mesh))
    return optimized(replace(level, nodes=tuple(nodes), clips=tuple(clips)))


def triangles(meshes):
    """Each one's centre, facing, normal and material, in an order that goes by its place."""
    rows = np.vstack([np.column_stack([mesh.centroids, mesh.face_normals, mesh.normals[:, 0], mesh.materials == "Oak"])
                      for mesh in meshes])
    return rows[np.argsort(rows[:, :3] @ (1, np.e, np.pi))]


def wedges(*matrices):
    corners = MESH.corners
    return triangles(exported.placed(exported.Mesh(
        "", POINTS[corners.corner_points[corners.triangles]], corners.normals[corners.triangles], [], [],
        np.array(["Oak", "Granite"])[corners.slots], None, 0), each) for each in matrices)


def accessor(tmp_path, index):
    """Also one that is sparse, or holds matrices."""
    return Document.of_glb((tmp_path / "level.glb").read_bytes()).floats(index)


def attached(fbx, whole, kind):
    """The records of this kind that are attached to another, each with the property that it is attached to."""
    records = {each.values[0]: each for each in fbx.all("Objects")[0].all(kind)}
    return [(records[part], "".join(to)) for _, part, other, *to in (
        link.values for link in fbx.all("Connections")[0].children) if other == whole.values[0] and part in records]


def fbx_objects(fbx, kind, subtype):
    return {each.label: each for each in fbx.all("Objects")[0].all(kind) if each.values[2] == subtype}


@pytest.mark.parametrize("extension", ["glb", "fbx", "obj"])
def test_batches_hold_every_placement(write, extension):
    places = [matrix((3, 1, 2), 1), matrix((-4, 0, 0), 2, (1, -2, 3), (1, 1, 0)), matrix((0, 9, 0), 4, (2, 1, 1))]
    wedge = source("Wedge", MESH, MATERIALS, {"layer": 3})
    contents = write(optimized(level_of(*((wedge, each) for each in places)), max_vertices=24), extension)
    assert triangles(contents.meshes) == pytest.approx(wedges(*places), abs=1e-3)
    assert len(contents.batches) == 2
    for batch in contents.batches:
        assert batch.vertices <= 24
        assert batch.in_first_use_order
        assert extension == "obj" or batch.properties["layer"] == 3


@pytest.mark.parametrize("extension", ["glb", "fbx", "obj"])
def test_nodes_keep_their_places_under_mirrors_and_shear(write, extension):
    sheared = matrix(scale=(1, 3, 1)) @ matrix((1, 0, 0), 0.7)
    root = Node("Gate", None, matrix((1, 2, 3), 1, (-2, 2, 2), (1, 2, 3)), properties={"lock": "brass", "keys": 2})
    stretch, mesh = Node("Unscaled", root, stretch_of(sheared)), NodeMesh("Leaf", 0)
    left = Node("Left", stretch, np.linalg.inv(stretch.matrix) @ sheared, mesh=mesh)
    right = Node("Right", root, matrix((0, 4, 0), 2), mesh=mesh)
    contents = write(with_nodes([root, stretch, left, right]), extension)
    assert triangles(contents.meshes) == pytest.approx(wedges(root.matrix @ sheared, world_matrix(right)), abs=1e-3)
    if extension != "obj":
        assert {node.name: node.parent for node in contents.nodes} == {
            "Gate": None, "Unscaled": "Gate", "Left": "Unscaled", "Right": "Gate"}
        assert contents.node("Gate").properties == root.properties
        assert len(contents.raw["meshes"] if extension == "glb" else fbx_objects(contents.raw, "Geometry", "Mesh")) == 1


@WITH_NODES
def test_a_skin_moves_each_point_with_its_bone(write, tmp_path, extension):
    rig, rests = Node("Rig", None, matrix((5, 0, 0), 1)), [matrix((0, 0, 1), 1, axis=(1, 0, 0)), matrix((0, 1, 0))]
    hip = Node("Hip", rig, rests[0], "bone", rest=rests[0])
    knee = Node("Knee", hip, rests[1] @ matrix(turn=0.5), "bone", rest=rests[1])
    skin = Skin(rig, (hip, knee), np.linalg.inv([rests[0], rests[0] @ rests[1]]))
    joints = np.array([0, 1, 0, 1], np.int32)
    deformation = Deformation(MESH, influences=((np.arange(4, dtype=np.int32), joints, np.ones(4, np.float32)),))
    leg = Node("Leg", rig, mesh=NodeMesh("Leg", 0, {}, deformation), skins=(skin,))
    contents = write(with_nodes([rig, hip, knee, leg]), extension)
    posed = set()
    if extension == "glb":
        ((primitive, *_),), (written,) = (mesh["primitives"] for mesh in contents.raw["meshes"]), contents.raw["skins"]
        binds = accessor(tmp_path, written["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
        bones = [contents.node(contents.raw["nodes"][joint]["name"]).matrix for joint in written["joints"]] @ binds
        for point, four, weights in zip(*(accessor(tmp_path, primitive["attributes"][name])
                                          for name in ("POSITION", "JOINTS_0", "WEIGHTS_0"))):
            posed.add(tuple(np.round(weights @ (bones[four.astype(int)] @ (*point, 1)), 3)))
    else:
        points = fbx_objects(contents.raw, "Geometry", "Mesh")["Leg"]["Vertices"].reshape(-1, 3)
        for name, cluster in fbx_objects(contents.raw, "Deformer", "Cluster").items():
            bone = contents.node(name).matrix @ cluster["Transform"].reshape(4, 4).T
            posed |= {tuple(np.round(weight * bone @ (*point, 1), 3))
                      for point, weight in zip(points[cluster["Indexes"]], cluster["Weights"])}
    assert posed == {tuple(np.round(world_matrix(skin.joints[joint]) @ skin.inverse_binds[joint] @ (*point, 1), 3))
                     for point, joint in zip(POINTS, joints)}


@WITH_NODES
def test_a_morph_moves_its_points_and_has_its_clip(write, tmp_path, extension):
    offsets = np.array([(0, 0, 0)] * 3 + [(0.5, 1, 2)], np.float32)
    morph = Morph("Peak", 0.25, offsets, MESH.corners.normals)
    node = Node("Tent", mesh=NodeMesh("Tent", 0, {}, Deformation(MESH, (morph,))))
    clip = Clip("Rise", "Rise", TIMES, (Channel(node, "weights", np.array([[0], [1], [0.5]])),))
    contents = write(with_nodes([node], [clip]), extension)
    if extension == "glb":
        (mesh,), (sampler,) = contents.raw["meshes"], contents.raw["animations"][0]["samplers"]
        assert (mesh["weights"], mesh["extras"]["targetNames"]) == ([0.25], ["Peak"])
        points, moves = (np.concatenate([accessor(tmp_path, pick(each)["POSITION"]) for each in mesh["primitives"]])
                         @ Y_UP[:3, :3] for pick in (lambda each: each["attributes"], lambda each: each["targets"][0]))
        assert np.allclose(moves, offsets[3] * (points[:, 2:] > 0))
        assert accessor(tmp_path, sampler["output"]).ravel().tolist() == [0, 1, 0.5]
    else:
        shape = fbx_objects(contents.raw, "Geometry", "Shape")["Peak"]
        assert (shape["Indexes"].tolist(), shape["Vertices"].tolist()) == ([3], [0.5, 1, 2])
        channel = fbx_objects(contents.raw, "Deformer", "BlendShapeChannel")["Peak"]
        ((group, _),) = attached(contents.raw, channel, "AnimationCurveNode")
        ((curve, _),) = attached(contents.raw, group, "AnimationCurve")
        assert (channel["DeformPercent"], curve["KeyValueFloat"].tolist()) == (25, [0, 100, 50])


@WITH_NODES
def test_clips_of_one_name_play_together(write, tmp_path, extension):
    doors = [Node(name, mesh=NodeMesh("Door", 0)) for name in ("Left", "Right")]
    path = np.array([(0, 0, 0), (1, 2, 3), (4, 5, 7)])
    clips = [Clip("Open", "Open", TIMES, (Channel(door, "matrix", np.array([matrix(at * sign) for at in path])),))
             for door, sign in zip(doors, (1, -1))]
    contents = write(with_nodes(doors, [*clips, Clip("Nothing", "Nothing", TIMES, ())]), extension)
    assert contents.clips == ["Open"]
    raw, moved = contents.raw, {}
    if extension == "glb":
        for channel in (animation := raw["animations"][0])["channels"]:
            sampler = animation["samplers"][channel["sampler"]]
            assert channel["target"]["path"] == "translation"
            assert np.allclose(accessor(tmp_path, sampler["input"]).ravel(), TIMES)
            name = raw["nodes"][channel["target"]["node"]]["name"]
            moved[name] = accessor(tmp_path, sampler["output"]) @ Y_UP[:3, :3]
    else:
        for name, model in fbx_objects(raw, "Model", "Mesh").items():
            (group,) = (each for each, to in attached(raw, model, "AnimationCurveNode") if to == "Lcl Translation")
            curves = {to: each for each, to in attached(raw, group, "AnimationCurve")}
            assert np.allclose(curves["d|X"]["KeyTime"] / TICKS_PER_SECOND, TIMES)
            moved[name] = np.transpose([curves[f"d|{axis}"]["KeyValueFloat"] for axis in "XYZ"]) @ Y_UP[:3, :3]
    assert np.allclose([moved["Left"], moved["Right"]], [path, -path])
