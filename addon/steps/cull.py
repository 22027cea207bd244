"""Cull: drop the triangles that are never seen, or leave them to cast shadows only."""

from collections.abc import Sequence

import numpy as np

from ..core.batching.instancing import Instances
from ..model.keys import SHADOWS_ONLY
from ..model.scene import Scene
from ..model.stages import Culled
from ..settings import Settings
from .find_unseen import Unseen


def cull(scene: Scene, unseen: Unseen | None, instances: Sequence[Instances], settings: Settings) -> Culled:
    """Applies what `find_unseen` found. An instance that is partly seen stays whole, since it shares its mesh."""
    if not unseen:
        return Culled(scene, scene.grouping, tuple(instances), np.empty(0, np.int64))
    owners, stays_whole = scene.world.owners, np.zeros(len(scene.boxes), bool)
    for each in instances:
        stays_whole[each.placements] = True
    stays_whole &= np.bincount(owners[~unseen.triangles], minlength=len(stays_whole)) > 0
    hidden = unseen.triangles & ~stays_whole.take(owners)
    casting = np.flatnonzero(hidden & unseen.casting)
    grouping = scene.grouping.without(hidden & ~unseen.casting).rekeyed(
        casting, np.zeros(len(casting), int),
        lambda key, _: key.with_properties(**{SHADOWS_ONLY: True}).with_settings(visible_camera=False))
    return Culled(_reported(scene, unseen.gap, settings, int(hidden.sum()), len(casting)), grouping, tuple(instances),
                  np.flatnonzero(hidden))


def _reported(scene: Scene, gap: float, settings: Settings, hidden: int, casting: int) -> Scene:
    total = len(scene.world.triangles)
    scene = scene.reporting({"culling": {
        "regions": [*settings.cull_region, *["box"] * (len(settings.cull_box or ()) // 6), *["walk"] * settings.walks],
        "triangles": total, "removed": hidden - casting, "shadows_only": casting, "drawn": total - hidden,
        "share_removed": hidden / max(total, 1),
        "gap": round(gap, 3), "gap_at_region": round(gap, 3)}})
    if hidden and hidden == total:
        return scene.warned("Nothing can be seen from the camera region, so everything was culled. "
                            "Check where the region is.")
    return scene
