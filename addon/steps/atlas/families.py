"""Decides which tiles may share an atlas."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import fields, replace

from ...model.atlas_tiles import Tile
from ...model.recipes import Family

# How many times dimmer than an atlas's brightest emission a tile may be. At these, 8 bits keep a plain colour within
# 2.5%, and leave a texture half of its levels.
DIMMEST_VALUE = 32
DIMMEST_TEXTURE = 4

DIFFERENCES = {"shader": "shader", "alpha": "blend mode", "cutoff": "alpha cutoff", "tints": "use of vertex colours",
               "properties_text": "custom properties", "use_backface_culling": "backface culling",
               "surface_render_method": "blend mode"}


def sort_into_families(tiles: list[Tile], is_white: Callable[[Tile], bool]) -> list[tuple[Family, list[Tile]]]:
    """Groups the tiles that may share an atlas.

    `is_white` tells whether a tile's vertex colours are all white, so that it can join a tinted family.
    """
    tinted = {replace(tile.recipe.family, tints=()): tile.recipe.family for tile in tiles if tile.recipe.family.tints}
    families: dict[Family, list[Tile]] = defaultdict(list)
    for tile in tiles:
        family = tile.recipe.family
        families[tinted[family] if family in tinted and is_white(tile) else family].append(tile)
    return [(family, alike) for family, members in families.items()
            for filtered in _by_filter(members) for alike in _by_glow(filtered)]


def _by_filter(tiles: list[Tile]) -> list[list[Tile]]:
    """Groups tiles by texture filter. Untextured tiles look the same under any, so they join the largest group."""
    groups: dict[str, list[Tile]] = defaultdict(list)
    for tile in tiles:
        groups[tile.recipe.sampler.interpolation if tile.recipe.sampler else ""].append(tile)
    if len(groups) > 1:
        plain = groups.pop("", [])
        max(groups.values(), key=len).extend(plain)
    return list(groups.values())


def _by_glow(tiles: list[Tile]) -> list[list[Tile]]:
    groups: list[list[Tile]] = []
    for tile in sorted((tile for tile in tiles if tile.recipe.glow), key=lambda tile: -tile.recipe.glow):
        dimmest = DIMMEST_TEXTURE if tile.recipe.channels["emission"].texture else DIMMEST_VALUE
        similar = next((group for group in groups if tile.recipe.glow * dimmest >= group[0].recipe.glow), None)
        if similar:
            similar.append(tile)
        else:
            groups.append([tile])
    groups = groups or [[]]
    groups[-1] += [tile for tile in tiles if not tile.recipe.glow]
    return groups


def why_alone(tile: Tile, largest: Tile) -> str:
    """Explains why a tile cannot share an atlas with `largest`, a tile of the largest group."""
    def flat(family: Family) -> dict[str, object]:
        named = {each.name: getattr(family, each.name) for each in fields(family) if each.name in DIFFERENCES}
        return named | dict((*family.settings, *family.cycles, *family.shader_settings, *family.inputs))

    if tile is largest:
        return "no other material can share an atlas with it"
    own, other = flat(tile.recipe.family), flat(largest.recipe.family)
    name = next((name for name in own | other if own.get(name) != other.get(name)), "")
    what = DIFFERENCES.get(name, name.replace("_", " ")) or "texture filter or emission strength"
    return f"no other material can share an atlas with it: {largest.material.name} differs in its {what}"
