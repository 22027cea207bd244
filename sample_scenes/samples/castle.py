"""A level to walk: furnished rooms of a modular kit on two storeys, with stairs, a door, a chest and a start."""

import random
from itertools import product
from math import cos, isqrt, radians, sin

import bpy

from .modelling import Model, Triple, animate, light, material, place, prefab, stage
from .textures import masonry

BAY, BAYS, HEIGHT, STOREY = 3.0, 3, 3.8, 4.2
ROOM = BAY * BAYS
STEPS = 21
Kit = dict[str, bpy.types.ID]


def build(size: int = 1) -> None:
    """The floor area grows with `size`: each unit is three by two rooms on both storeys."""
    deep = max(each for each in range(1, isqrt(size) + 1) if size % each == 0)
    columns, rows = 3 * size // deep, 2 * deep
    stage(eye=(1.2, 1.6, 1.7), target=(8, 6.5, 1.4), sky=(0.02, 0.02, 0.03), lens=20)
    kit, chance = _architecture() | _furniture(), random.Random(4)
    for column, row, storey in product(range(columns), range(rows), range(2)):
        corner = (column * ROOM, row * ROOM, storey * STOREY)
        # Doorways are staggered, so that no view runs the length of the castle.
        doors = (2 * (row % 2) if row else None, 2 * (column % 2) if column < columns - 1 else None,
                 2 * (row % 2 == 0) if row < rows - 1 else None, 2 * (column % 2 == 0) if column else None)
        has_stairs = (column % 3, row % 2) == (2, 0)
        _shell(kit, corner, doors, (row == 0, True, True, column == 0), has_stairs, storey)
        _furnish(kit, corner, doors, has_stairs, chance)
    for x, y, storey in product(range(columns * BAYS + 1), range(rows * BAYS + 1), range(2)):
        if x % BAYS == 0 or y % BAYS == 0:
            place(kit["Pillar"], (x * BAY, y * BAY, storey * STOREY))

    door = place(kit["Door"], (ROOM, 0.8, 0), 90)
    animate(door, 2, 90, 10, 90)
    place(kit["Chest"], (4.5, 2.2, STOREY))["loot"] = "gold"
    start = bpy.data.objects.new("PlayerStart", None)
    start.empty_display_type, start.location = "SINGLE_ARROW", (2.5, 2, 0)
    bpy.context.scene.collection.objects.link(start)


def _along_walls() -> list[tuple[int, int, float, float]]:
    """Each bay of a room's south, east, north and west wall: the wall, the bay, and its middle in the room."""
    return [(side, bay, *spot) for bay in range(BAYS) for side, spot in enumerate((
        ((bay + 0.5) * BAY, 0), (ROOM, (bay + 0.5) * BAY), ((bay + 0.5) * BAY, ROOM), (0, (bay + 0.5) * BAY)))]


def _within(corner: Triple, x: float, y: float, z: float = 0) -> Triple:
    return corner[0] + x, corner[1] + y, corner[2] + z


def _shell(kit: Kit, corner: Triple, doors: tuple[int | None, ...], own_walls: tuple[bool, ...], has_stairs: bool,
           storey: int) -> None:
    for x, y in product(range(BAYS), repeat=2):
        middle, is_well = _within(corner, (x + 0.5) * BAY, (y + 0.5) * BAY), has_stairs and y == 1 and x < 2
        if not (is_well and storey):
            place(kit["Boards" if storey else "Flagstones"], middle)
        if storey or not is_well:
            place(kit["Ceiling"], middle)
        if is_well and storey:
            for edge in (-1, 1):
                place(kit["Balustrade"], _within(middle, 0, edge * (BAY / 2 + 0.1)))
    for side, bay, east, north in _along_walls():
        if own_walls[side]:
            place(kit["Doorway" if doors[side] == bay else "Wall"], _within(corner, east, north), 90 * side)
    if has_stairs and not storey:
        place(kit["Stairs"], _within(corner, 2 * BAY, ROOM / 2))


def _furnish(kit: Kit, corner: Triple, doors: tuple[int | None, ...], has_stairs: bool, chance: random.Random) -> None:
    for side, bay, x, y in _along_walls():
        if doors[side] != bay and not (has_stairs and side % 2 and bay == 1):
            choices = ("Sconce",) if bay == 1 else ("Shelves", "Barrels", "Armour", "Banner")
            place(kit[chance.choice(choices)], _within(corner, x, y), 90 * side)
    light("Candles", "POINT", _within(corner, ROOM / 2, ROOM / 2 - 2.5 * has_stairs, 2.5), 260, (1, 0.76, 0.52))
    if not has_stairs:
        middle = _within(corner, ROOM / 2, ROOM / 2)
        place(kit["Chandelier"], middle)
        place(kit["Table"], middle)
        for x, side in product((-0.9, 0, 0.9), (-1, 1)):
            place(kit["Chair"], _within(middle, x, side * chance.uniform(0.8, 1)),
                  90 + 90 * side + chance.uniform(-15, 15))
            place(kit["Goblet"], _within(middle, x, side * 0.3, 0.8))


def _architecture() -> Kit:
    """Pieces a bay wide, with their origin on the floor."""
    stone = material("Ashlar", masonry(4, 6, (0.62, 0.59, 0.54), (0.3, 0.28, 0.26), gap=2))
    slate = material("Slate", masonry(2, 2, (0.42, 0.44, 0.47), (0.18, 0.18, 0.2), gap=2))
    beam, trim = material("Beam", (0.09, 0.045, 0.02)), material("Trim", (0.42, 0.39, 0.33))
    plaster, boards = material("Plaster", (0.6, 0.55, 0.46)), material("Boards", (0.26, 0.14, 0.06))
    floor = Model("Boards").box(beam, (0, 0, -0.11), (BAY, BAY, 0.18))
    for number in range(10):
        floor.box(boards, (0, (number - 4.5) * 0.3, -0.01), (BAY - 0.01, 0.285, 0.02))
    ceiling = Model("Ceiling").box(plaster, (0, 0, HEIGHT + 0.1), (BAY, BAY, 0.2))
    for x in (-1.0, 0.0, 1.0):
        ceiling.box(beam, (x, 0, HEIGHT - 0.1), (0.18, BAY, 0.2))
    wall = Model("Wall").box(stone, (0, 0, STOREY / 2 - 0.1), (BAY, 0.4, STOREY)).box(
        trim, (0, 0, 0.15), (BAY, 0.5, 0.3))
    doorway = Model("Doorway").box(stone, (0, 0, 3.25), (1.4, 0.4, 1.7)).box(trim, (0, 0, 2.52), (2, 0.54, 0.3))
    for side in (-1, 1):
        doorway.box(stone, (side * 1.1, 0, STOREY / 2 - 0.1), (0.8, 0.4, STOREY))
        doorway.box(trim, (side * 0.8, 0, 1.2), (0.24, 0.5, 2.4))
    pillar = Model("Pillar").cone(trim, (0, 0, HEIGHT / 2), (0.35, 0.32), HEIGHT, 16)
    stairs = Model("Stairs")
    for number in range(STEPS):
        top = STOREY * (1 - number / STEPS)
        stairs.box(trim, (-(number + 0.5) * 0.22, 0, top / 2), (0.22, 2, top))
    balustrade = Model("Balustrade").box(beam, (0, 0, 1), (BAY, 0.14, 0.08))
    for x in ((number - 4.5) * 0.3 for number in range(10)):
        balustrade.cone(beam, (x, 0, 0.5), (0.04, 0.025), 1).ball(beam, (x, 0, 0.3), (0.065, 0.065, 0.14))
    door = Model("Door").box(boards, (0.7, 0, 1.18), (1.36, 0.07, 2.34))
    for z in (0.5, 1.9):
        door.box(beam, (0.7, 0, z), (1.3, 0.1, 0.14))
    flagstones = Model("Flagstones").box(slate, (0, 0, -0.1), (BAY, BAY, 0.2))
    return _finished(flagstones, floor, ceiling, wall, doorway, pillar, stairs, balustrade, door)


def _furniture() -> Kit:
    """What stands by a wall has that wall's middle as its origin, and faces +Y."""
    oak, iron = material("Oak", (0.2, 0.09, 0.035)), material("Iron", (0.04, 0.04, 0.045), roughness=0.5)
    steel = material("Steel", (0.55, 0.57, 0.6), roughness=0.4, metallic=0.6)
    gold, flame = material("Gold", (1, 0.66, 0.15), roughness=0.4, metallic=0.7), material(
        "Flame", (1, 0.5, 0.12), glow=4)
    red, blue = material("Red", (0.35, 0.02, 0.03)), material("Blue", (0.03, 0.09, 0.25))

    table = Model("Table").box(oak, (0, 0, 0.76), (2.8, 1.1, 0.08)).box(red, (0, 0, 0.8), (2.84, 0.36, 0.01))
    chair = Model("Chair").box(oak, (0, 0, 0.45), (0.46, 0.46, 0.05)).box(oak, (0, -0.2, 0.9), (0.46, 0.04, 0.3)).ball(
        red, (0, 0, 0.48), (0.21, 0.21, 0.05), 3)
    for x, y in product((-1.0, 1.0), repeat=2):
        table.cone(oak, (x * 1.2, y * 0.4, 0.36), (0.04, 0.06), 0.72).ball(oak, (x * 1.2, y * 0.4, 0.5), (0.09,) * 3, 3)
        tall = 1.1 if y < 0 else 0.45
        chair.cone(oak, (x * 0.2, y * 0.2, tall / 2), (0.03, 0.03), tall, 12)
    goblet = Model("Goblet").cone(gold, (0, 0, 0.05), (0.05, 0.005), 0.1, 16).ball(gold, (0, 0, 0.14), (0.05,) * 3, 3)
    chandelier = Model("Chandelier").cone(iron, (0, 0, 3.45), (0.02, 0.02), 0.7)
    for angle in range(0, 360, 45):
        x, y = 0.7 * cos(radians(angle)), 0.7 * sin(radians(angle))
        chandelier.box(iron, (x / 2, y / 2, 3.1), (0.7, 0.03, 0.03), (0, 0, angle)).ball(
            iron, (x, y, 3.1), (0.08, 0.08, 0.04)).ball(flame, (x, y, 3.22), (0.03, 0.03, 0.08))
    shelves, chance = Model("Shelves").box(oak, (0, 0.28, 1.2), (1.6, 0.05, 2.4)), random.Random(1)
    for x in (-0.8, 0.8):
        shelves.box(oak, (x, 0.45, 1.2), (0.06, 0.4, 2.42))
    for z in (0.1, 0.65, 1.2, 1.75):
        shelves.box(oak, (0, 0.45, z), (1.6, 0.38, 0.05))
        for number in range(16):
            tall = chance.uniform(0.26, 0.42)
            shelves.cone(chance.choice((red, blue, oak)), ((number - 7.5) * 0.092, 0.46, z + tall / 2), (0.045, 0.045),
                         tall, 8, scale=(1, 3, 1))
    barrel = Model("Barrel")
    for z, radii in ((0.15, (0.3, 0.36)), (0.45, (0.36, 0.36)), (0.75, (0.36, 0.3))):
        barrel.cone(oak, (0, 0, z), radii, 0.3, 32)
    for z in (0.3, 0.6):
        barrel.cone(iron, (0, 0, z), (0.37, 0.37), 0.05, 32)
    barrels = prefab("Barrels", *[barrel.finish()] * 3)
    for item, spot in zip(barrels.objects, ((-0.38, 0.65, 0), (0.38, 0.65, 0), (0, 0.65, 0.9))):
        item.location = spot
    armour = Model("Armour").box(iron, (0, 0.6, 0.08), (0.8, 0.6, 0.16)).ball(
        steel, (0, 0.6, 1.35), (0.25, 0.18, 0.36), 4).ball(steel, (0, 0.6, 1.83), (0.13, 0.14, 0.16), 3).ball(
        red, (0, 0.56, 2.02), (0.03, 0.13, 0.1)).cone(oak, (0.38, 0.75, 1.3), (0.02, 0.012), 2.3)
    for side in (-1, 1):
        armour.ball(steel, (side * 0.12, 0.6, 0.62), (0.1, 0.11, 0.5), 3).ball(
            steel, (side * 0.31, 0.62, 1.28), (0.08, 0.09, 0.36), 3)
    banner = Model("Banner").box(blue, (0, 0.25, 2.2), (1, 0.03, 2)).ball(gold, (0, 0.26, 2.4), (0.25, 0.04, 0.25), 3)
    banner.cone(iron, (0, 0.26, 3.2), (0.03, 0.03), 1.3, turn=(0, 90, 0))
    sconce = Model("Sconce").cone(iron, (0, 0.3, 2), (0.02, 0.1), 0.4, 16).ball(
        flame, (0, 0.3, 2.28), (0.07, 0.07, 0.15))
    chest = Model("Chest").box(oak, (0, 0, 0.22), (0.9, 0.56, 0.44)).cone(
        oak, (0, 0, 0.44), (0.27, 0.27), 0.88, 20, (0, 90, 0)).box(gold, (0, -0.29, 0.4), (0.12, 0.04, 0.16))
    return _finished(table, chair, goblet, chandelier, shelves, armour, banner, sconce, chest) | {"Barrels": barrels}


def _finished(*models: Model) -> Kit:
    return {mesh.name: mesh for mesh in map(Model.finish, models)}
