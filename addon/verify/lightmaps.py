"""Checks that each triangle reads the right lightmap texels. It uses none of the code that moves layers or UVs."""

from itertools import product

import numpy as np

from ..core.arrays import Array, row_hashes
from ..model.keys import NO_LIGHTMAP, WHOLE_TILE
from ..model.stages import Batched
from ..settings import Settings
from .bindings import Binding
from .triangles import Triangles

TOLERANCE = 5e-5  # as a share of a lightmap's side, which is under half a texel of the largest lightmap


def layer_by_name(names: tuple[str, ...], binding: Binding) -> int | None:
    """Picks a source's lightmap layer: the one that is named so, or else the usual one if it has a lightmap."""
    named = [slot for slot, name in enumerate(names) if "lightmap" in name.lower()]
    return named[0] if named else second_or_only_layer(names, binding) if binding.is_lit else None


def layer_of_result(names: tuple[str, ...], binding: Binding) -> int | None:
    """Picks the lightmap layer in the merged scene. Even unlit batches have WHOLE_TILE, so that proves nothing."""
    if binding.index != NO_LIGHTMAP or binding.tile not in (None, WHOLE_TILE):
        return second_or_only_layer(names, binding)
    return None if layer_by_name(names, binding) is None else second_layer(names, binding)


def second_layer(names: tuple[str, ...], binding: Binding) -> int | None:
    return 1 if len(names) > 1 else None


def second_or_only_layer(names: tuple[str, ...], binding: Binding) -> int | None:
    """Picks the lightmap layer as Unity and Drawless do: the second, or else the only one."""
    return min(len(names), 2) - 1 if names else None


def against_source(source: Triangles, result: Triangles, level: Batched, settings: Settings) -> list[str]:
    """Checks the merged scene. UVs that Drawless may lay out anew, and indices that it may change, are skipped."""
    indices, has_tile = _indices(source), source.of_object(lambda item: item.binding.tile is not None)
    is_wired = _is_wired(source)
    stays = np.ones(len(source), bool)
    if "lightmap_packing" in level.report:
        pictured = [index for index, lightmap in level.scene.lightmaps.items() if lightmap.image]
        is_unmapped = _of_whole_objects(source, np.count_nonzero(source.lightmap_uvs, axis=(1, 2)) == 0)
        stays = is_wired | (has_tile & ~is_unmapped if settings.bake_lightmaps else
                            has_tile | np.isin(indices, pictured))
    may_be_numbered = is_wired | source.of_object(lambda item: item.binding.names_image)
    may_be_numbered |= (indices == NO_LIGHTMAP) & settings.bake_lightmaps
    uvs = np.where(stays[:, None, None], _tiled(source), np.nan)
    return _faults(source, uvs, result, _tiled(result), stays & ~may_be_numbered)


def against_result(result: Triangles, file: Triangles, suffix: str) -> list[str]:
    """Checks a file. For GLB and FBX, engines take the tiles from the table, so UVs are compared without them."""
    if suffix == ".blend":
        return _faults(result, _tiled(result), file, _tiled(file), ~_is_wired(result))
    if suffix == ".obj":
        return _faults(result, _tiled(result), file, file.lightmap_uvs, np.zeros(len(result), bool))
    is_single = result.of_object(lambda item: len(item.binding.path) == 1)
    return _faults(result, result.lightmap_uvs, file, file.lightmap_uvs, is_single & (_indices(result) != NO_LIGHTMAP))


def _faults(expected: Triangles, expected_uvs: Array, actual: Triangles, actual_uvs: Array,
            has_index: Array) -> list[str]:
    """Describes wrong lightmap UVs and indices.

    UVs are (n, 3, 2), and NaN where there are none. `has_index` marks the expected triangles whose index must stay.
    """
    is_judged = np.asarray(np.isfinite(expected_uvs).all(axis=(1, 2)))
    if not is_judged.any():
        return []
    old, new = expected.pairs_with(actual)
    old, new = old[is_judged[old]], new[is_judged[old]]
    wanted, found = expected_uvs[old], actual_uvs[new]
    moved = np.zeros(len(old), bool)
    for corner in range(3):  # a file may start a triangle at any corner
        nearest = abs(actual.corners[new] - expected.corners[old, corner, None]).sum(axis=2).argmin(axis=1)
        gaps = abs(found[np.arange(len(new)), nearest] - wanted[:, corner])
        moved |= ~(gaps <= TOLERANCE * np.maximum(1, abs(wanted[:, corner]))).all(axis=1)
    renumbered = has_index[old] & (_indices(expected)[old] != _indices(actual)[new])
    faults = _sentences(new, renumbered, moved, actual)

    # A moving triangle cannot be paired by its place, so its UVs need only occur somewhere among the unpaired.
    moving = np.flatnonzero(is_judged & expected.is_sure & expected.of_object(lambda item: item.moves))
    if len(moving):
        wanted, found = expected_uvs[moving], np.delete(actual_uvs, new, axis=0)
        moved = ~_occur(wanted, 0, found, 0)
        renumbered = has_index[moving] & ~moved & ~_occur(wanted, _indices(expected)[moving], found,
                                                          np.delete(_indices(actual), new))
        faults += _sentences(moving, renumbered, moved, expected)
    return faults


def _sentences(numbers: Array, renumbered: Array, moved: Array, triangles: Triangles) -> list[str]:
    return [triangles.faces.sentence(fault, numbers[mask])
            for fault, mask in (("another lightmap", renumbered), ("other lightmap UVs", moved)) if mask.any()]


def _occur(uvs: Array, indices: Array | int, among: Array, their_indices: Array | int) -> Array:
    """Returns a mask of the triangles whose three UVs each lie near one of `among` on the same lightmap."""
    def cells(corners: Array, lightmaps: Array | int, step: tuple[float, ...]) -> Array:
        return row_hashes(np.floor(corners.reshape(-1, 2) / TOLERANCE / 2 + step),
                          np.broadcast_to(lightmaps, len(corners)).repeat(3))

    known = cells(among, their_indices, (0, 0))
    found = [np.isin(cells(uvs, indices, step), known) for step in product((-0.5, 0.5), repeat=2)]
    return np.asarray(np.any(found, axis=0).reshape(-1, 3).all(axis=1))


def _indices(triangles: Triangles) -> Array:
    return np.array([item.binding.index for item in triangles.objects], np.int64).take(triangles.object_numbers)


def _tiled(triangles: Triangles) -> Array:
    tiles = np.array([item.binding.tile or WHOLE_TILE for item in triangles.objects]).reshape(-1, 1, 4)
    tiles = tiles.take(triangles.object_numbers, axis=0)
    return np.asarray(triangles.lightmap_uvs * tiles[..., :2] + tiles[..., 2:])


def _is_wired(triangles: Triangles) -> Array:
    return _of_whole_objects(triangles, triangles.with_look(lambda look: look.shows_lightmap))


def _of_whole_objects(triangles: Triangles, chosen: Array) -> Array:
    return np.isin(triangles.object_numbers, triangles.object_numbers[chosen])
