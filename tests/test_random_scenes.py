"""Seeded random levels: every format shows the source's triangles and lights, in place.

DRAWLESS_SEEDS=100:400 runs those seeds in place of the usual ones.
"""

import json
import os
from random import Random

import bpy
import numpy as np
import pytest
from builders import (
    FORMATS,
    add,
    animate,
    collection,
    coloured_by,
    export,
    image,
    instance,
    light,
    material,
    mesh,
    paint,
    prefab,
    scatter,
)
from exported import Contents, placed
from shown import _mesh as read_mesh
from shown import assert_same_triangles
from solids import CUBE, QUAD, WEDGE

from drawless.blender.materials.lightmap_images import carry_lightmaps

ONCE_FAILED = (  # they stand for these cases only while the levels are drawn in the same way
    93, 229, 323,  # an instanced child took the layer of its own collection, not its instancer's
    103, 167, 220,  # Blender gives equal ids to what an instancer's grandchildren instance
    625,  # a face instancer's child that scatters
    669,  # a scattered face instancer from outside the scene, with children in it
)
ASKED = os.environ.get("DRAWLESS_SEEDS")
SEEDS = range(*map(int, ASKED.split(":"))) if ASKED else (*range(12), *ONCE_FAILED)
TILE = "lightmap_scale_offset"
KINDS = {"mesh": 20, "empty": 4, "light": 2, "curve": 1, "instance": 8, "nodes": 2, "particles": 1, "duplicator": 1}


class RandomLevel:
    def __init__(self, random):
        self.random, self.lit = random, random.random() < 0.3
        self.materials = [material("Stone"), material("Wood"), material("Moss"), None, material("Glass", alpha=0.5),
                          coloured_by("ShaderNodeVertexColor", name="Painted"),
                          coloured_by("ShaderNodeTexNoise", name="Marble")]
        self.meshes, self.prefabs = [self.mesh() for _ in range(8)], []
        scene, parents = bpy.context.scene, []
        for _ in range(3):
            in_scene = random.random() < 0.3
            home = collection("Shown") if in_scene else prefab("Prefab")
            home.instance_offset = (random.random(), 0, 1)
            collection("Inner", home, sorting_order=random.randrange(2))
            self.fill(home, random.randint(2, 4), parents if in_scene or random.random() < 0.2 else [])
            self.prefabs.append(home)
        if random.random() < 0.2:
            scene.background_set = bpy.data.scenes.new("Backdrop")
            self.fill(collection("Far", scene.background_set.collection), 4, parents)
        self.fill(collection("Level"), 14, parents)

    def mesh(self):
        random = self.random
        uvs = ["UVMap", "Lightmap"] if self.lit else random.sample(["UVMap", "Second", "map1"], random.randrange(3))
        data = mesh(random.choice([CUBE, WEDGE, QUAD]), random.choices(self.materials, k=random.randrange(4)), uvs)
        if random.random() < 0.3:
            data.shade_smooth()
        for name in random.sample(["Col", "Tint"], random.choice([0, 0, 1, 2])):
            paint(data, (random.choice([0.2, 0.4, 0.6]), 0.5, 0.2, 1), name, random.choice(["POINT", "CORNER"]),
                  random.choice(["FLOAT_COLOR", "BYTE_COLOR"]))
        if data.color_attributes:
            data.color_attributes.default_color_name = random.choice(data.color_attributes).name
        return data

    def fill(self, home, count, parents):
        random = self.random
        for _ in range(count):
            sizes = [random.uniform(0.7, 1.4) for _ in range(3)]
            item = self.item(
                random.choices(list(KINDS), list(KINDS.values()))[0], at=[random.uniform(-9, 9) for _ in range(3)],
                rotation=[random.uniform(0, 6) for _ in range(3)], into=random.choice([home, *home.children]),
                scale=[size * random.choice([1, 1, 1, -1]) for size in random.choice([sizes, sizes[:1] * 3])],
                parent=random.choice(parents[-3:]) if parents and random.random() < 0.6 else None)
            if item.parent and random.random() < 0.5:
                item.matrix_parent_inverse = random.choice(parents).matrix_basis.inverted()
            for _ in range(2):
                self.vary(item, parents)
            parents.append(item)

    def item(self, kind, **options):
        random = self.random
        if kind == "instance" and self.prefabs:
            return instance("Instance", random.choice(self.prefabs), **options)
        if kind == "light":
            return light(**options)
        if kind == "curve" and not self.lit:
            curve = bpy.data.curves.new("Curve", "CURVE")
            curve.dimensions, curve.extrude = "3D", 0.3
            curve.splines.new("POLY").points.add(1)
            curve.splines[0].points[1].co = 1, 1, 0, 1
            return add("Curve", curve, **options)
        item = add(kind.title(), None if kind == "empty" else random.choice(self.meshes), **options)
        if kind == "nodes" and self.prefabs:
            scatter(item, random.choice([self.prefabs[0], self.prefabs[0].all_objects[0]]))
        elif kind == "particles" and self.prefabs:
            settings = item.modifiers.new("Trees", "PARTICLE_SYSTEM").particle_system.settings
            settings.type, settings.count, settings.particle_size, settings.render_type = "HAIR", 2, 0.3, "OBJECT"
            settings.instance_object = self.prefabs[0].all_objects[0]
        elif kind == "duplicator":
            item.data, item.instance_type = self.mesh(), random.choice(["VERTS", "FACES"])
        if kind in ("particles", "duplicator"):
            item.show_instancer_for_render = item.show_instancer_for_viewport = random.random() < 0.5
        return item

    def vary(self, item, others):
        random = self.random
        match random.randrange(45):
            case 0:
                animate(item)
            case 1:
                item["drawless_keep"] = random.random() < 0.7
            case 2 if self.prefabs:  # `shown` would miss a hidden object of the first prefab where it is scattered
                item.hide_render = item.hide_viewport = True
            case 3:
                item["surface"] = random.choice(["gravel", 2])
            case 4 if item.type != "LIGHT":
                item.name = random.choice(["Rock_LOD0", "Wall-col"])
            case 5 | 6 if item.type == "MESH" and not item.particle_systems:
                item.modifiers.new("Array", "ARRAY").relative_offset_displace = (1.1, 0.3, 0)
            case 7 | 8 if item.material_slots:
                slot = random.choice(item.material_slots)
                slot.link, slot.material = "OBJECT", random.choice(self.materials)
            case 9 if item.parent and item.parent.name.startswith("Mesh"):
                item.parent_type, item.parent_vertices = random.choice(["VERTEX", "VERTEX_3"]), (0, 1, 2)
            case 10 if others:
                item.constraints.new(random.choice(["COPY_ROTATION", "DAMPED_TRACK"])).target = random.choice(others)


def mark_owners(random, lit):
    """Gives layers and tiles to objects that nothing instances."""
    level = bpy.data.collections["Level"]
    level["layer"] = random.choice([0, 4])
    for holder in bpy.data.collections if lit else ():
        holder["lightmap_index"] = 0
    if lit:
        carry_lightmaps(bpy.context.scene, {0: image()})
    for item in level.objects:
        if not item.parent and random.random() < 0.5:
            item["layer"] = random.choice([1, 2, "2"])
            if lit:
                item[TILE] = 0.25, 0.5, random.choice([0, 0.25, 0.5]), 0.5


def rendered():
    """What a render shows: its meshes, each with the properties of the scene's object that shows it, and its lights."""
    meshes, lights, level = [], [], bpy.data.collections.get("Level")
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        item, owner = each.object, (each.parent or each.object).original
        is_template = owner.parent and owner.parent.instance_type in ("VERTS", "FACES")
        if not each.show_self or item.original.hide_render or owner.hide_render or is_template:
            continue
        if item.type == "LIGHT":
            lights.append(each.matrix_world.translation[:])
        elif item.type == "MESH" and len(item.data.polygons):
            part = placed(read_mesh(item), np.array(each.matrix_world, float))
            part.colours = part.colours[item.data.color_attributes.render_color_index:]
            part.properties = {**(level if level and owner.name in level.objects else {}), **owner}
            meshes.append(part)
    return Contents(meshes, []), np.reshape(lights, (-1, 3))


def as_an_engine_draws(contents):
    """The tile goes into the UVs. The layer, and the colour that a material reads, go into the material's name."""
    for part in contents.meshes:
        tile, layer = part.properties.get(TILE, (1, 1, 0, 0)), part.properties.get("layer", 0)
        tile = np.array(json.loads(tile) if isinstance(tile, str) else tile)
        part.uvs[1:] = [uvs * tile[:2] + tile[2:] for uvs in part.uvs[1:]]
        reds = part.colours[0][:, 0, 0] if part.colours else np.ones(len(part.materials))
        names = [name.removeprefix("Default").split(".")[0] for name in part.materials]
        part.materials = np.array([f"{name} on {layer}" + f" {red * 10:.0f}" * (name == "Painted")
                                   for name, red in zip(names, reds)])
    return contents


def build(seed):
    """Returns whether the level has lightmaps, and options."""
    random = Random(seed)
    lit = RandomLevel(random).lit
    mark_owners(random, lit)
    bpy.context.scene.frame_end = 3
    return lit, {
        "max_vertices": random.choice([30, 200, 65535]), "sort": random.choice(["auto", "exact", "none"]),
        "cell_size": random.choice([0, 8]), "merge_transparent": random.random() < 0.3,
        "keep": random.choice([[], [], ["Instance"], ["Nodes*", "Particles*", "Duplicator*"]]),
        "ignore_property": random.choice([[], ["surface"]]), "engine": random.choice(["none", "none", "unity"])}


@pytest.mark.parametrize("seed", SEEDS)
def test_random_level(tmp_path, seed):
    check(tmp_path, FORMATS, *build(seed))


@pytest.mark.parametrize("seed", range(*map(int, ASKED.split(":"))) if ASKED else range(1000, 1008))
def test_random_level_for_an_engine_with_a_script(tmp_path, seed):
    """Instances, parts and LODs change how the file holds the triangles, and a walk must leave them all in it."""
    (lit, options), random = build(seed), Random(-seed)
    options |= {"engine": ("three", "godot")[seed % 2], "compress": "none", "lods": random.random() < 0.6,
                "instancing": random.choice(["auto", "always", "always"])}
    if seed // 2 % 2:
        add("Ground", mesh(CUBE, [], ["UVMap", "Lightmap"]), (0, 0, -40), scale=(3, 3, 1),
            into=bpy.data.collections["Level"])
        options |= {"walk_start": (0, 0, -38), "walk_jump": 0, "walk_height": 8, "walk_radius": 1, "cull_gap": 1}
    report = check(tmp_path, ["glb"], lit, options)
    assert ("walk" in report, "lods" in report) == ("walk_start" in options, options["lods"])


def check(tmp_path, formats, lit, options):
    (source, lights), drawn = rendered(), as_an_engine_draws(rendered()[0])
    result = export(tmp_path, *formats, viewpoint=(1, 2, 3), **options)
    assert_same_triangles(rendered()[0], source, where="the source")
    assert result.report["after"]["triangles"] == len(source.all("positions"))
    for extension in formats:
        contents = result.read(extension)
        assert_same_triangles(rendered()[0] if extension == "blend" else contents, source, where=extension)
        assert all(batch.vertices <= options["max_vertices"] and batch.in_first_use_order for batch in contents.batches)
        if extension in ("glb", "fbx"):
            assert_same_triangles(as_an_engine_draws(contents), drawn, uv_sets=1 + lit, where=extension)
            lamps = np.reshape([node.matrix[:3, 3] for node in contents.nodes if node.name.startswith("Lamp")], (-1, 3))
            assert (np.linalg.norm(lights[:, None] - lamps, axis=2).min(axis=1, initial=1) < 1e-3).all(), extension
    return result.report
