"""Three rooms with 21 large PBR images, for texture budgets. It is too large to keep, so it is built on demand."""

import bpy
import numpy as np

from .modelling import Model, light, material, place, stage
from .textures import Pixels, grain, masonry, saved_image

SIDE = 1024
ROOM, HEIGHT = 8.0, 4.0


def surface(name: str, colours: Pixels, relief: float, seed: int, metallic: float = 0) -> bpy.types.Material:
    """A material whose normal and roughness maps follow the brightness of its colours."""
    colours = colours * (1 + 0.03 * grain(5, seed, SIDE) + 0.03 * grain(90, seed + 1, SIDE))[..., None]
    made, heights = material(name, colours, metallic=metallic), colours.mean(axis=2)
    slopes = [relief * (np.roll(heights, 1, axis) - np.roll(heights, -1, axis)) for axis in (1, 0)]
    normals = np.dstack([*slopes, np.ones_like(heights)])
    maps = {"Normal": normals / np.linalg.norm(normals, axis=2, keepdims=True) / 2 + 0.5,
            "Roughness": (0.9 - 0.5 * heights + 0.05 * grain(60, seed + 2, SIDE))[..., None].repeat(3, axis=2)}
    nodes, links = made.node_tree.nodes, made.node_tree.links
    for socket, pixels in maps.items():
        node = nodes.new("ShaderNodeTexImage")
        node.image = saved_image(f"{name}_{socket}", pixels)
        node.image.colorspace_settings.name = "Non-Color"
        if socket == "Normal":
            links.new(node.outputs[0], (node := nodes.new("ShaderNodeNormalMap")).inputs["Color"])
        links.new(node.outputs[0], nodes["Principled BSDF"].inputs[socket])
    return made


def build() -> None:
    stage(eye=(-3, 0, 1.7), target=(8, 0, 1.6), sky=(0.02, 0.02, 0.03), lens=20)
    even = np.ones((SIDE, SIDE, 1))
    walls = [surface("Gallery_Brick", masonry(8, 24, (0.62, 0.33, 0.25), (0.6, 0.58, 0.54), 4, SIDE), 2, 10),
             surface("Gallery_Stone", masonry(3, 5, (0.62, 0.59, 0.54), (0.3, 0.28, 0.26), 6, SIDE), 3, 20),
             surface("Gallery_Plaster", even * (0.5, 0.6, 0.66), 1, 30)]
    floor = surface("Gallery_Planks", masonry(1, 14, (0.5, 0.35, 0.2), (0.15, 0.1, 0.06), 2, SIDE), 2, 40)
    ceiling = surface("Gallery_Panels", masonry(2, 2, (0.8, 0.8, 0.78), (0.4, 0.4, 0.4), 4, SIDE), 1, 50)
    crate = surface("Gallery_Crate", masonry(1, 16, (0.6, 0.48, 0.3), (0.2, 0.15, 0.1), 3, SIDE), 3, 60)
    copper = surface("Gallery_Copper", even * (0.8, 0.5, 0.35), 1, 70, metallic=0.6)

    box = Model("Crate").box(crate, (0, 0, 0.4), (0.8, 0.8, 0.8)).finish()
    urn = Model("Urn").cone(copper, (0, 0, 0.3), (0.15, 0.25), 0.6, sides=16).finish()
    for number, wall in enumerate(walls):
        room = Model(f"Room_{number}").box(floor, (0, 0, -0.1), (ROOM, ROOM, 0.2))
        room.box(ceiling, (0, 0, HEIGHT + 0.1), (ROOM, ROOM, 0.2))
        for way in (-1, 1):
            room.box(wall, (0, way * (ROOM / 2 - 0.1), HEIGHT / 2), (ROOM, 0.2, HEIGHT))
            door = 1.6 * (0 <= number + way < len(walls))
            for side in (-1, 1):
                room.box(wall, (way * (ROOM / 2 - 0.1), side * (ROOM + door) / 4, HEIGHT / 2),
                         (0.2, (ROOM - door) / 2, HEIGHT))
        place(room.finish(), (number * ROOM, 0, 0))
        for way in (-1, 1):
            place(box, (number * ROOM + 2 * way, 3 * way, 0), turn=25 * number)
            place(urn, (number * ROOM + 2 * way, 3 * way, 0.8))
        light(f"Lamp_{number}", "POINT", (number * ROOM, 0, HEIGHT - 1), 300, (1, 0.95, 0.9))
    bpy.context.scene.collection.objects.link(start := bpy.data.objects.new("PlayerStart", None))
    start.location = (-3, 0, 0.1)
