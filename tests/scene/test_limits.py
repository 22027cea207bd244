import bpy
import pytest

from drawless.blender.scene.instance_probe import estimate_instances
from drawless.blender.scene.limits import check_size
from drawless.errors import DrawlessError

LIMIT = 50_000_000


def quad(collection, name="Quad"):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [], [(0, 1, 2, 3)])
    obj = bpy.data.objects.new(name, mesh)
    collection.objects.link(obj)
    return obj


def nested_collections(scene, copies, levels, empty=False):
    inner = bpy.data.collections.new("Leaf")
    if not empty:
        quad(inner)
    for level in range(levels):
        outer = scene.collection if level == levels - 1 else bpy.data.collections.new("Level")
        for _ in range(copies):
            obj = bpy.data.objects.new("Block", None)
            obj.instance_type, obj.instance_collection = "COLLECTION", inner
            outer.objects.link(obj)
        inner = outer


def nested_nodes(scene, copies, levels):
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    geometry = tree.nodes.new("NodeGroupInput").outputs[0]
    line = tree.nodes.new("GeometryNodeMeshLine")
    line.inputs["Count"].default_value = copies
    for _ in range(levels):
        scatter = tree.nodes.new("GeometryNodeInstanceOnPoints")
        tree.links.new(line.outputs[0], scatter.inputs["Points"])
        tree.links.new(geometry, scatter.inputs["Instance"])
        geometry = scatter.outputs[0]
    tree.links.new(geometry, tree.nodes.new("NodeGroupOutput").inputs[0])
    obj = quad(scene.collection, "Forest")
    obj.modifiers.new("Scatter", "NODES").node_group = tree
    return obj


def on_vertices(scene):
    parent = quad(scene.collection)
    parent.instance_type = "VERTS"
    quad(scene.collection).parent = parent


def particles(scene):
    emitter = quad(scene.collection)
    settings = emitter.modifiers.new("Grass", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.render_type = "HAIR", 50, "OBJECT"
    settings.instance_object = quad(scene.collection)


@pytest.mark.parametrize(("build", "triangles"), [
    (lambda scene: nested_collections(scene, 3, 3), 54),
    (lambda scene: nested_nodes(scene, 5, 3), 250),
    (on_vertices, 12),
    (particles, 104),
])
def test_the_limit_is_met_exactly(scene, build, triangles):
    build(scene)
    check_size(triangles)
    with pytest.raises(DrawlessError, match=f"{triangles} triangles"):
        check_size(triangles - 1)


@pytest.mark.parametrize(("build", "message"), [
    (lambda scene: nested_collections(scene, 30, 7), "43,740,000,000 triangles.*'Block"),
    (lambda scene: nested_collections(scene, 30, 7, empty=True), "instances, and the limit is 5,000,000"),
    (lambda scene: nested_nodes(scene, 1000, 4), "about 1,00[01],.* instances.*'Forest'"),
])
def test_billions_are_refused_without_being_expanded(scene, build, message):
    build(scene)
    with pytest.raises(DrawlessError, match=message):
        check_size(LIMIT)


def test_the_probe_counts_every_level_and_leaves_nothing_behind(scene):
    forest = nested_nodes(scene, 150, 3)
    before = set(bpy.data.user_map())
    assert estimate_instances([forest]) == {forest: pytest.approx(150 + 150**2 + 150**3)}
    assert set(bpy.data.user_map()) == before


def test_what_does_not_render_does_not_count(scene):
    quad(scene.collection)
    quad(scene.collection).hide_render = True
    check_size(2)
    with pytest.raises(DrawlessError):
        check_size(1)
