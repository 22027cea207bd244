"""Which of a scene's triangles the camera draws, and which of those hide what lies behind them."""

from ..core.arrays import Array
from .keys import SHADOWS_ONLY
from .scene import Scene

BASE_LAYER = 0  # its occluders hide every layer; those of another layer hide only that layer


def on_layer(scene: Scene, layer: int) -> Array:
    """Returns a mask of the merging triangles on this layer."""
    return scene.grouping.where(lambda key: key.properties["layer"] == layer)


def drawn(scene: Scene) -> Array:
    """Returns a mask of the merging triangles that a camera draws."""
    return scene.grouping.where(
        lambda key: key.settings.get("visible_camera", True) and not key.properties.get(SHADOWS_ONLY))


def hiding(scene: Scene) -> Array:
    """Returns a mask of the occluders. No kept object is one, since the game may move it."""
    opaque: Array = scene.opaque.take(scene.world.materials)
    return drawn(scene) & opaque & scene.grouping.where(
        lambda key: not key.settings.get("is_holdout") and not key.settings.get("is_shadow_catcher"))


def backed(scene: Scene, is_walked: bool) -> Array:
    """Returns a mask of the triangles that block sight from behind too.

    These are the two-sided ones, and the faces of closed solids that no camera region enters. Solids do not count on a
    walk, which may lead into a room whose faces point outward.
    """
    has_back: Array = scene.by_surface(lambda surface: surface.has_back).take(scene.world.materials)
    return has_back | scene.region.solid if scene.region and not is_walked else has_back
