"""Which of a scene's triangles the camera draws, and which of those hide what lies behind them."""

import numpy as np

from ..core.arrays import Array
from ..core.visibility.contacts import ONE_SIDED, TWO_SIDED
from .keys import SHADOWS_ONLY, RenderKey
from .scene import Scene

BASE_LAYER = 0  # its occluders hide every layer; those of another layer hide only that layer
DOOR_SIDES, PIECE_SIDES = (0.3, 0.85), (0.05, 0.3)  # the least width and length, in the walker's heights


def on_layer(scene: Scene, layer: int) -> Array:
    """Returns a mask of the merging triangles on this layer."""
    return scene.grouping.where(lambda key: key.properties["layer"] == layer)


def drawn(scene: Scene) -> Array:
    """Returns a mask of the merging triangles that a camera draws."""
    return scene.grouping.where(_is_drawn)


def hiding(scene: Scene) -> Array:
    """Returns a mask of the occluders that merge, and so always stand."""
    opaque: Array = scene.opaque.take(scene.world.materials)
    return opaque & scene.grouping.where(_hides)


def passable(scene: Scene) -> Array:
    """Returns a mask of the triangles that the user has marked as no obstacle, such as a curtain's."""
    world, marked = scene.world, np.zeros(len(scene.world.triangles), bool)
    for placement in np.flatnonzero(np.isin(scene.placement_sources, list(scene.passable))).tolist():
        own = slice(*world.triangle_starts[placement:placement + 2])
        marked[own] = np.isin(scene.shapes.geometry.materials.take(world.source_ranks[own]),
                              list(scene.passable[scene.placement_sources[placement]]))
    return marked


def kept_hiding(scene: Scene) -> Array:
    """Returns a mask of the triangles of rigid kept objects that hide things, until the game moves them."""
    unsteady = {node.mesh.source for node in scene.nodes
                if node.mesh and isinstance(node.mesh.source, int) and (node.skins or node.mesh.deformation)}
    stands = scene.by_placement(lambda source: (
        not source.merges and source.motions is None and source.key is not None and _hides(source.key)
        and source.key.properties["layer"] == BASE_LAYER)) & ~np.isin(scene.placement_sources, list(unsteady))
    hides: Array = stands.take(scene.world.owners) & scene.opaque.take(scene.world.materials)
    return hides


def door_placements(scene: Scene, height: float) -> Array:
    """Returns the kept placements that are large enough to shut a way for a walker of this height.

    Those are doors and walls, and the smaller pieces that touch them, such as a lintel.
    """
    sides = np.sort(scene.boxes[:, 1] - scene.boxes[:, 0], axis=1)
    is_opaque = np.bincount(scene.world.owners[kept_hiding(scene)], minlength=len(sides)) > 0
    is_door, is_piece = (is_opaque & (sides[:, 1:] >= height * np.array(least)).all(axis=1)
                         for least in (DOOR_SIDES, PIECE_SIDES))
    low, high = scene.boxes[is_door, 0] - height / 100, scene.boxes[is_door, 1] + height / 100
    for piece in np.flatnonzero(is_piece & ~is_door):
        is_door[piece] = ((scene.boxes[piece, 0] <= high) & (scene.boxes[piece, 1] >= low)).all(axis=1).any()
    return np.flatnonzero(is_door)


def sidedness(scene: Scene, triangles: Array) -> Array:
    """Returns ONE_SIDED or TWO_SIDED for some triangles, by the sides from which anything draws them."""
    two_sided = scene.by_surface(lambda surface: surface.shading.two_sided).take(scene.world.materials.take(triangles))
    return np.where(two_sided, TWO_SIDED, ONE_SIDED).astype(np.uint8)


def backed(scene: Scene, is_walked: bool) -> Array:
    """Returns a mask of the triangles that block sight from behind too.

    These are the two-sided ones, and the faces of closed solids that no camera region enters. Solids do not count on a
    walk, which may lead into a room whose faces point outward.
    """
    has_back: Array = scene.by_surface(lambda surface: surface.has_back).take(scene.world.materials)
    return has_back | scene.region.solid if scene.region and not is_walked else has_back


def _is_drawn(key: RenderKey) -> bool:
    return bool(key.settings.get("visible_camera", True) and not key.properties.get(SHADOWS_ONLY))


def _hides(key: RenderKey) -> bool:
    return _is_drawn(key) and not key.settings.get("is_holdout") and not key.settings.get("is_shadow_catcher")
