"""Impostors: choose the instanced shapes whose pictures save the most, and lay those pictures out in one atlas."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, bounds
from ..core.lod.impostors import ImpostorViews, Primitive, render_views, rings
from ..core.texture.coding import LOSSLESS, encode
from ..core.visibility.frusta import LENS
from ..errors import DrawlessError
from ..model.batches import Batch
from ..model.images import WEBP, ImageUse, Impostors, LevelImage, Role
from ..model.report import some
from ..model.stages import Batched
from ..settings import Settings

WIDTH = MOST_ROWS = 1024  # of the atlas. Its two images then take 11 MB with their mipmaps
BYTES_A_ROW = WIDTH * 8 * 4 / 3
BUDGET_SHARE = 0.25  # the most that they take of a budget for texture memory
IN_VIEW = 0.25  # the share of what lies around an eye that it sees
EYES = 32

# Returns a batch's triangles and its mean roughness. Raises DrawlessError, which says why a picture cannot show them.
PrimitivesOf = Callable[[Batch], tuple[list[Primitive], float]]


class Resolution(NamedTuple):
    """Says how finely a shape is rendered. A smaller picture takes over later, and so needs fewer directions."""

    side: int  # texels
    around: int  # views on the level ring

    @property
    def rows(self) -> int:
        return -(-sum(rings(self.around)) // (WIDTH // self.side)) * self.side


RESOLUTIONS = Resolution(64, 24), Resolution(48, 16), Resolution(32, 12)


def make_impostors(level: Batched, primitives_of: PrimitivesOf, settings: Settings) -> Impostors:
    """Renders the impostors and packs them into one atlas.

    Each shape gets a share of the atlas by what it saves. One that saves less than a draw call costs gets no impostor.
    """
    shapes = _shapes(level)
    savings = _savings(shapes, settings)
    left = int(min(MOST_ROWS, (settings.max_texture_memory * 1e6 * BUDGET_SHARE or np.inf) / BYTES_A_ROW))
    paying = [number for number in np.argsort(-savings, kind="stable")
              if savings[number] >= settings.target.draw_cost.rooms]
    entries, strips, roughnesses, refused = [], list[tuple[Array, Array]](), [], defaultdict[str, list[str]](list)
    for place, number in enumerate(paying):
        share = left * savings[number] / savings[paying[place:]].sum()
        resolution = next((each for each in RESOLUTIONS if each.rows <= share), RESOLUTIONS[-1])
        try:
            if resolution.rows > left:
                raise DrawlessError("the atlas is full, or the budget for texture memory is too small")
            primitives, roughness = primitives_of(shapes[number][0])
            if _is_modular(primitives):
                raise DrawlessError("cards would leave gaps where its flat sides meet others")
        except DrawlessError as error:
            refused[str(error)].append(shapes[number][0].sources[0].name)
            continue
        pictures = Cache(settings.cache).function(render_views)(primitives, *resolution)
        entries.append(_entry(shapes[number], pictures, resolution, sum(len(colours) for colours, _ in strips)))
        strips.append((_strip(pictures.colours, resolution), _strip(pictures.normals, resolution)))
        roughnesses.append((roughness, savings[number]))
        left -= resolution.rows
    warnings = [f"There is no impostor for {some(names)}, since {cause}." for cause, names in refused.items()]
    if not (entries or warnings):
        warnings = ["No shape gets an impostor: none has enough distant instances."]
    if "impostors" in settings.by_preset:  # a preset offers them to every level, so nobody misses them
        warnings = []
    if not entries:
        return Impostors(warnings=warnings)
    colours, normals = (np.vstack(each) for each in zip(*strips))
    values, weights = zip(*roughnesses)
    table = {"size": [WIDTH, len(colours)], "lod_error": settings.lod_error, "pixel": LENS.pixel, "shapes": entries,
             "roughness": round(float(np.average(values, weights=weights)), 3)}
    return Impostors(json.dumps(table, separators=(",", ":")).encode(),
                     [_image("impostors/colours.webp", colours, "cutout"),
                      _image("impostors/normals.webp", normals, "normal")], warnings)


def _shapes(level: Batched) -> list[list[Batch]]:
    """Groups the instanced batches that look alike. Their triangles may be in other orders."""
    groups = defaultdict[Hashable, list[Batch]](list)
    for batch in level.batches:
        if (instances := batch.instances) and instances.share_draws and not batch.sources[0].is_lightmapped:
            geometry = batch.geometry
            middles = geometry.positions.astype(np.float64)[geometry.triangles].sum(axis=1)
            painted = frozenset(zip(geometry.materials.tolist(), map(bytes, middles)))
            groups[int(level.scene.placements.shapes[instances.placements[0]]), painted].append(batch)
    return list(groups.values())


def _savings(shapes: Sequence[Sequence[Batch]], settings: Settings) -> Array:
    """Returns the triangles that each shape's impostor saves in a mean view, from eyes among all the instances."""
    matrices = {batch: batch.instances.matrices for batches in shapes for batch in batches if batch.instances}
    savings = np.zeros(len(shapes))
    if not matrices:
        return savings
    places = np.concatenate(list(matrices.values()))[:, :3, 3]
    eyes = places[np.linspace(0, len(places) - 1, EYES).astype(int)]
    for number, batches in enumerate(shapes):
        for batch in batches:
            low, high = bounds(batch.geometry.positions)
            lods = batch.lods[0].lods if batch.lods else ()
            counts = np.array([len(batch.geometry.triangles), *(len(lod.corners) for lod in lods)])
            scales = np.linalg.norm(matrices[batch][:, :3, :3], axis=1).max(axis=1)
            distances = np.linalg.norm(matrices[batch][:, :3, 3] - eyes[:, None], axis=2)
            allowed = LENS.pixel * settings.lod_error * distances / scales
            is_far = allowed > np.linalg.norm(high - low) / RESOLUTIONS[0].side
            saved = np.maximum(counts[np.searchsorted([lod.error for lod in lods], allowed, "right")] - 2, 0) * is_far
            savings[number] += IN_VIEW * saved.sum() / EYES
            if settings.target.instances == "multimeshes":  # a far multimesh saves its draw calls too
                draws = len(np.unique(batch.geometry.materials))
                savings[number] += IN_VIEW * is_far.all(axis=1).mean() * draws * settings.target.draw_cost.rooms
    return savings


def _is_modular(primitives: Sequence[Primitive]) -> bool:
    """Whether an opaque shape is flat against two opposite upright sides of its box, as a kit's pieces are."""
    points = np.unique(np.concatenate([each.positions.reshape(-1, 3) for each in primitives]), axis=0)
    sides = bounds(points)
    counts = [(np.abs(points - side) <= 1e-4 * (sides[1] - sides[0])).sum(axis=0) for side in sides]
    return all(each.cutoff is None for each in primitives) and bool((np.minimum(*counts)[::2] >= 3).any())


def _entry(batches: Sequence[Batch], pictures: ImpostorViews, resolution: Resolution, top: int) -> dict[str, object]:
    """Describes a shape for the scripts. `crops` bounds each view's covered texels, so that its card can be smaller."""
    crops = []
    for is_covered in pictures.colours[..., 3] > 0:
        for used in (np.flatnonzero(is_covered.any(axis=axis)) for axis in (0, 1)):
            crops += [max(int(used[0]) - 1, 0), min(int(used[-1]) + 2, resolution.side)] if len(used) else [0, 0]
    return {"batches": [batch.name for batch in batches], "centre": pictures.centre.tolist(), "radius": pictures.radius,
            "depth": pictures.depth, "side": resolution.side, "top": top, "rings": rings(resolution.around),
            "crops": crops}


def _strip(pictures: Array, resolution: Resolution) -> Array:
    """Lays pictures out in rows. What is left over gets the colour of their empty texels."""
    strip, side = np.full((resolution.rows, WIDTH, pictures.shape[3]), pictures[0, 0, 0]), resolution.side
    for number, picture in enumerate(pictures):
        row, column = divmod(number, WIDTH // side)
        strip[row * side:, column * side:][:side, :side] = picture
    return strip


def _image(name: str, texels: Array, role: Role) -> LevelImage:
    return LevelImage(0, name, memoryview(encode(texels, WEBP, LOSSLESS)), WEBP, (WIDTH, len(texels)),
                      (ImageUse("Impostors", role, role == "cutout"),), role == "cutout",
                      fixed="it holds the impostors")
