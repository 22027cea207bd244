"""How coarsely each accessor may be stored, from the errors that are allowed.

Steps are powers of two, so round coordinates stay exact, and equal values stay equal.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, bounds
from ..images import image_size
from .document import Document, Json
from .poses import AT_REST, world_matrices
from .references import INSTANCING, PRIMITIVE, VARIANTS, follow, texture_images, texture_infos

POSITION_ERROR = 0.001  # metres in the world
TEXEL_ERROR = 1 / 8
WORLD_STEP = 2.0**-11  # a whole step along each axis is 0.85 mm
INSTANCE_ERROR = 0.00005  # for each of an instance's translation, rotation and scale: the rest of the millimetre
FINE_STEP = 2.0**-12  # the coarsest for those, whatever the mesh's size
FEWEST_STEPS = 256  # across a mesh, so that small things keep their shape
FEWEST_TEXELS = 256  # a small image is often a palette, whose cells must not bleed
UNREAD_TEXELS, UNKNOWN_TEXELS, LIGHTMAP_TEXELS = 1024, 4096, 16384  # with no image, an unknown size, a later set
NEAREST = 9728  # a sampler's filter
ON_TEXEL = 1e-3  # of a texel: a UV this near a texel's border or centre was put there
FINEST_SHARE = 2.0**-12  # of its step, for such a UV
MANTISSA = 2**23  # of the exponential filter
GLOSSY = 0.15  # the roughness below which a reflection is as sharp as the degree that 8-bit normals are off


class Grid(NamedTuple):
    step: float  # 0 keeps every bit
    box: tuple[Array, Array] | None = None  # its sides are rounded outwards, so that neighbours leave no gap
    shift: Array | float = 0.0  # added first
    space: int = -1  # the mesh whose accessors share these points, or -1 for all plain batches
    origin: Array | float = 0.0  # of the values, in that space
    finer: tuple[Array, float] | None = None  # a mask of the values that get only this share of the step

    def steps(self, values: Array) -> Array:
        """Returns each value's step. A fine one is at least what a mantissa can hold."""
        if not self.finer or not self.finer[0].any():
            return np.array(self.step)
        least = 2.0 ** np.frexp((abs(values + self.shift) + self.step) / MANTISSA)[1]
        return np.where(self.finer[0], np.clip(least, self.step * self.finer[1], self.step), self.step)

    def snapped(self, values: Array) -> Array:
        """As float64."""
        if not self.step:
            return values.astype(float)
        step = self.steps(values)
        steps = (values.astype(float) + self.shift) / step
        found: Array = np.floor(steps + 0.5)
        if self.box:
            low, high = (side.astype(float) / step for side in self.box)
            slack, is_thick = 1 / 64, high - low > 2  # within the slack, a value is on the grid but for rounding
            found = np.where(is_thick & (steps < low + slack), np.floor(low + slack), found)
            found = np.where(is_thick & (steps > high - slack), np.ceil(high - slack), found)
        return np.asarray(found * step)


def power_below(value: float) -> float:
    return 2.0 ** math.floor(math.log2(value)) if 1e-20 < value < math.inf else 0.0


def grids(document: Document, batches: Container[str], pinned: Container[int]) -> dict[int, Grid]:
    """By accessor. Moves the origin of each plain batch onto the grid, which all of them then share."""
    found: dict[int, Grid] = {}
    for accessor, grid in (*_position_grids(document, batches, pinned), *_uv_grids(document)):
        old = found.get(accessor, grid)
        if old.finer and grid.finer:
            old, grid = (each._replace(finer=(old.finer[0] | grid.finer[0], FINEST_SHARE)) for each in (old, grid))
        found[accessor] = grid if grid.step < old.step else old
    return found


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
        yield from ((accessor, Grid(step, box, space=mesh)) for accessor in accessors)
    step = power_below(min(WORLD_STEP * 2, extent / FEWEST_STEPS / 4))  # they are only rounded to the nearest
    for node, accessors in plain if step else ():
        origin = np.array(node.get("translation", AT_REST["translation"]), float)
        node["translation"] = (moved := Grid(step).snapped(origin)).tolist()
        yield from ((accessor, Grid(step, shift=origin - moved, origin=moved)) for accessor in accessors)


def _skin_stretch(document: Document, skin: Json, world: Array, growing: set[int]) -> float:
    if not growing.isdisjoint(skin["joints"]):
        return math.inf
    matrices = world[skin["joints"]]
    if "inverseBindMatrices" in skin:
        matrices = matrices @ document.floats(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)[
            :len(matrices)]
    return float(np.linalg.norm(matrices[:, :3, :3], 2, axis=(1, 2)).max())


def glossy_normals(content: Json) -> set[int]:
    """Returns the accessors of normals that a mirror-like material shows."""
    def is_glossy(material: Json) -> bool:
        return (material.get("pbrMetallicRoughness", {}).get("roughnessFactor", 1) < GLOSSY
                or "KHR_materials_clearcoat" in material.get("extensions", ()))

    return {primitive["attributes"]["NORMAL"] for primitive in _primitives(content)
            if "NORMAL" in primitive["attributes"]
            and any(is_glossy(content["materials"][index]) for index in _materials_of(primitive))}


def _primitives(content: Json) -> Iterator[Json]:
    return (holder[key] for holder, key in follow(content, PRIMITIVE))


def _materials_of(primitive: Json) -> list[int]:
    return [holder[key] for holder, key in follow(primitive, "material", f"extensions/{VARIANTS}/mappings/*/material")]


class Lookup(NamedTuple):
    """How a material reads one of its textures."""

    uvs: str  # the attribute
    texels: Array  # (2,) that one unit of the UVs crosses
    is_unfiltered: bool


def _uv_grids(document: Document) -> Iterator[tuple[int, Grid]]:
    """Any set but the first may be a lightmap's.

    An unfiltered texture shows the next texel after any move at all, so its UVs stay exact. With other textures, so do
    the UVs on a texel's border or centre, which is where an atlas ends its tiles.
    """
    content, seen = document.json, set()
    lookups = [list(_lookups(document, material)) for material in content.get("materials", ())]
    for primitive in _primitives(content):
        materials = _materials_of(primitive)
        for name, accessor in primitive["attributes"].items():
            if not name.startswith("TEXCOORD_") or (name, accessor, *materials) in seen:
                continue
            seen.add((name, accessor, *materials))
            read = [each for material in materials for each in lookups[material] if each.uvs == name]
            most = max(*[each.texels.max() for each in read] or [UNREAD_TEXELS],
                       FEWEST_TEXELS if name == "TEXCOORD_0" else LIGHTMAP_TEXELS)
            grid, uvs = Grid(power_below(2 * TEXEL_ERROR / most)), np.nan_to_num(document.floats(accessor))
            moves, stays = abs(grid.snapped(uvs) - uvs), np.zeros(uvs.shape, bool)
            if any(each.is_unfiltered for each in read) and moves.any():
                grid = Grid(0)
            for texels in (each.texels for each in read if uvs.shape[1] == 2):
                halves = 2 * texels * uvs
                stays |= (abs(halves - np.rint(halves)) < 2 * ON_TEXEL) & (moves * texels > 2 * ON_TEXEL)
            yield accessor, grid._replace(finer=(stays, FINEST_SHARE))


def _lookups(document: Document, material: Json) -> Iterator[Lookup]:
    content = document.json
    for info in texture_infos(material):
        transform = info.get("extensions", {}).get("KHR_texture_transform", {})
        texture = content["textures"][info["index"]]
        images = [content["images"][index] for index in texture_images(texture)]
        sizes = [image_size(document.views[image["bufferView"]]) if "bufferView" in image else None for image in images]
        sides = np.max([size or (UNKNOWN_TEXELS,) * 2 for size in sizes or [None]], axis=0)
        sampler = content["samplers"][texture["sampler"]] if "sampler" in texture else {}
        yield Lookup(f"TEXCOORD_{transform.get('texCoord', info.get('texCoord', 0))}",
                     sides * np.abs(transform.get("scale", (1, 1))), sampler.get("magFilter") == NEAREST)
