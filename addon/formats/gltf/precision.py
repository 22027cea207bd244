"""How coarsely each accessor may be stored, from the errors that are allowed.

Steps are powers of two, so round coordinates stay exact, and equal values stay equal.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, bounds
from ...core.mesh.transforms import composed
from ..images import image_size
from .document import Document, Json
from .references import INSTANCING, PRIMITIVE, VARIANTS, follow, texture_images, texture_infos

POSITION_ERROR = 0.001  # metres in the world
TEXEL_ERROR = 1 / 8
WORLD_STEP = 2.0**-11  # a whole step along each axis is 0.85 mm
INSTANCE_ERROR = 0.00005  # for each of an instance's translation, rotation and scale: the rest of the millimetre
FINE_STEP = 2.0**-12  # the coarsest for those, whatever the mesh's size
FEWEST_STEPS = 256  # across a mesh, so that small things keep their shape
FEWEST_TEXELS = 256  # a small image is often a palette, whose cells must not bleed
UNREAD_TEXELS, UNKNOWN_TEXELS, LIGHTMAP_TEXELS = 1024, 4096, 16384  # with no image, an unknown size, a later set
AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


class Grid(NamedTuple):
    step: float  # 0 keeps every bit
    box: tuple[Array, Array] | None = None  # its sides are rounded outwards, so that neighbours leave no gap
    shift: Array | float = 0.0  # added first

    def snapped(self, values: Array) -> Array:
        """As float64."""
        if not self.step:
            return values.astype(float)
        steps = (values.astype(float) + self.shift) / self.step
        found: Array = np.floor(steps + 0.5)
        if self.box:
            low, high = (side.astype(float) / self.step for side in self.box)
            slack, is_thick = 1 / 64, high - low > 2  # within the slack, a value is on the grid but for rounding
            found = np.where(is_thick & (steps < low + slack), np.floor(low + slack), found)
            found = np.where(is_thick & (steps > high - slack), np.ceil(high - slack), found)
        return found * self.step


def power_below(value: float) -> float:
    return 2.0 ** math.floor(math.log2(value)) if 1e-20 < value < math.inf else 0.0


def grids(document: Document, batches: Container[str], pinned: Container[int]) -> dict[int, Grid]:
    """By accessor. Moves the origin of each plain batch onto the grid, which all of them then share."""
    found: dict[int, Grid] = {}
    for accessor, grid in (*_position_grids(document, batches, pinned), *_uv_grids(document)):
        if accessor not in found or grid.step < found[accessor].step:
            found[accessor] = grid
    return found


def world_matrices(content: Json) -> tuple[Array, set[int]]:
    """Each node's, and the nodes whose scale in the world a clip may change."""
    nodes = content.get("nodes", [])
    world = composed(*(np.reshape([node.get(path, rest) for node in nodes], (-1, len(rest)))
                       for path, rest in AT_REST.items()))
    for index in (index for index, node in enumerate(nodes) if "matrix" in node):
        world[index] = np.reshape(nodes[index]["matrix"], (4, 4)).T
    targets = [holder[key] for holder, key in follow(content, "animations/*/channels/*/target")]
    pointers = {target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer") for target in targets}
    growing = {target.get("node", -1) for target in targets if target["path"] == "scale"}
    growing |= {index for index in range(len(nodes)) if f"/nodes/{index}/scale" in pointers}
    pending = list(set(range(len(nodes))) - {child for node in nodes for child in node.get("children", ())})
    for index in pending:
        if children := nodes[index].get("children"):
            world[children] = world[index] @ world[children]
            growing.update(children if index in growing else ())
            pending += children
    return world, growing


def _position_grids(document: Document, batches: Container[str], pinned: Container[int]) -> Iterator[tuple[int, Grid]]:
    content, users, owners = document.json, defaultdict(list), defaultdict(set)
    nodes, (world, growing) = content.get("nodes", []), world_matrices(content)
    stretches = np.linalg.norm(world[:, :3, :3], 2, axis=(1, 2)) if nodes else np.empty(0)
    for index in (index for index, node in enumerate(nodes) if "mesh" in node):
        users[nodes[index]["mesh"]].append(index)
    positions = [{holder[key] for holder, key in follow(mesh, "primitives/*/attributes/POSITION")}
                 for mesh in content.get("meshes", ())]
    for mesh, accessors in enumerate(positions):
        for accessor in accessors:
            owners[accessor].add(mesh)
    plain, extent = [], 0.0
    for mesh, accessors in ((mesh, accessors) for mesh, accessors in enumerate(positions) if accessors):
        box = bounds(np.vstack([side for accessor in accessors for side in bounds(document.floats(accessor))]))
        size, node = float((box[1] - box[0]).max()), nodes[users[mesh][0]] if len(users[mesh]) == 1 else {}
        is_own = all(len(owners[accessor]) == 1 and accessor not in pinned for accessor in accessors)
        if is_own and node.get("name") in batches and node.keys() <= {"name", "mesh", "translation", "extras"}:
            plain.append((node, accessors))
            extent = max(extent, size)
            continue
        largest, radius = 0.0, float(np.linalg.norm(np.abs(box).max(axis=0)))
        for index in users[mesh]:
            node, stretch = nodes[index], stretches[index]
            if "skin" in node:
                stretch = _skin_stretch(document, content["skins"][node["skin"]], world, growing)
            elif index in growing:
                stretch = math.inf
            if attributes := node.get("extensions", {}).get(INSTANCING, {}).get("attributes"):
                scale = float(np.abs(document.floats(attributes["SCALE"])).max()) if "SCALE" in attributes else 1
                levers = {"TRANSLATION": 0.87, "ROTATION": 4 * radius * scale, "SCALE": radius / 2}  # error by step
                for name in levers.keys() & attributes.keys():
                    step = min(INSTANCE_ERROR / max(levers[name] * stretch, 1e-30), FINE_STEP)
                    if name == "SCALE":  # the smallest instance keeps its proportions too
                        step = min(step, FINE_STEP * float(np.abs(document.floats(attributes[name])).min()))
                    yield attributes[name], Grid(power_below(step))
                stretch *= scale
            largest = max(largest, stretch)
        # Stretches of a hair above 1 come from rounding.
        step = power_below(min(WORLD_STEP * 1.001 / largest, size / FEWEST_STEPS)) if largest and is_own else 0
        if step and 2 * step <= size / FEWEST_STEPS:  # enough for a mesh whose sides lie near the grid
            points = np.vstack([document.floats(accessor) for accessor in accessors])
            moves = Grid(2 * step, box).snapped(points) - points
            # Half a millimetre along each axis, so that a decal 1 mm above a side stays above it.
            step *= 2 if np.abs(moves).max() * largest <= WORLD_STEP * 1.001 else 1
        yield from ((accessor, Grid(step, box)) for accessor in accessors)
    step = power_below(min(WORLD_STEP * 2, extent / FEWEST_STEPS / 4))  # they are only rounded to the nearest
    for node, accessors in plain if step else ():
        origin = np.array(node.get("translation", AT_REST["translation"]), float)
        node["translation"] = Grid(step).snapped(origin).tolist()
        yield from ((accessor, Grid(step, shift=origin - node["translation"])) for accessor in accessors)


def _skin_stretch(document: Document, skin: Json, world: Array, growing: set[int]) -> float:
    if not growing.isdisjoint(skin["joints"]):
        return math.inf
    matrices = world[skin["joints"]]
    if "inverseBindMatrices" in skin:
        matrices = matrices @ document.floats(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)[
            :len(matrices)]
    return float(np.linalg.norm(matrices[:, :3, :3], 2, axis=(1, 2)).max())


def _uv_grids(document: Document) -> Iterator[tuple[int, Grid]]:
    """Any set but the first may be a lightmap's."""
    content = document.json
    texels = [_texels_by_set(document, material) for material in content.get("materials", ())]
    for primitive in (holder[key] for holder, key in follow(content, PRIMITIVE)):
        materials = [holder[key] for holder, key in follow(
            primitive, "material", f"extensions/{VARIANTS}/mappings/*/material")]
        for name, accessor in primitive["attributes"].items():
            if name.startswith("TEXCOORD_"):
                read = [texels[material][name] for material in materials if name in texels[material]]
                most = max(*read or [UNREAD_TEXELS], FEWEST_TEXELS if name == "TEXCOORD_0" else LIGHTMAP_TEXELS)
                yield accessor, Grid(power_below(2 * TEXEL_ERROR / most))


def _texels_by_set(document: Document, material: Json) -> dict[str, float]:
    """The most texels that one unit of each UV set crosses."""
    found: dict[str, float] = {}
    for info in texture_infos(material):
        transform = info.get("extensions", {}).get("KHR_texture_transform", {})
        images = [document.json["images"][index] for index in texture_images(document.json["textures"][info["index"]])]
        sizes = [image_size(document.views[image["bufferView"]]) if "bufferView" in image else None for image in images]
        side = max((max(size) if size else UNKNOWN_TEXELS for size in sizes), default=UNKNOWN_TEXELS)
        name = f"TEXCOORD_{transform.get('texCoord', info.get('texCoord', 0))}"
        found[name] = max(found.get(name, 0), side * max(map(abs, transform.get("scale", (1, 1)))))
    return found
