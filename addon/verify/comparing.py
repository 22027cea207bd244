"""Compares the open scene with the source, by triangles and by pictures, and says what differs."""

from pathlib import Path
from string import digits

import numpy as np
from bpy.types import Scene

from ..core.arrays import Array, dot, in_parallel
from ..model.comparison import Comparison
from .depth import DepthImage, look_at
from .looks import family_name
from .masks import PIXELS_ALLOWED, highlighted, patches
from .rendering import render
from .triangle_faults import count_fault, faulty_triangles
from .triangles import Triangles
from .views import View

DEPTH_TOLERANCE = 0.002  # of the depth
COLOUR_TOLERANCE = 20  # of 255, in sRGB
SHARE_ALLOWED = 0.001  # of the pixels that a view has something in
UNTINTED = "~untinted"  # the name of instances whose colours Blender's glTF importer loses


class Baseline:
    """Holds the source and its picture from each view. It stays valid when other files are opened."""

    def __init__(self, scene: Scene, source: Triangles, views: list[View], culled: bool, scratch: Path) -> None:
        self._source, self._views, self._culled, self._scratch = source, views, culled, scratch
        everything = np.ones(len(source), bool)
        self._depths = in_parallel(lambda view: look_at(source, view, everything, self._doubtful(view)), views)
        self._pictures = render(scene, views, scratch)
        self._shaded_otherwise = np.flatnonzero(_shaded_otherwise(source))
        self._result: Triangles | None = None

    def compare(self, subject: str, scene: Scene, actual: Triangles, *, exact: bool,
                pictures_only: bool = False) -> Comparison:
        """Compares a scene with the source. Call it for the merged scene first: files are then held against that.

        A subject that is not `exact` came through a format that changes shading and timing, whatever is done. Its
        colours are not compared, nor the places of things that move.
        """
        expected, is_file = (self._source, False) if self._result is None else (self._result, True)
        if self._result is None:
            self._result = actual
        faulty = {} if pictures_only else faulty_triangles(expected, actual, same_materials=is_file)
        faults = [] if pictures_only else [count_fault(expected, actual, culled=self._culled and not is_file)]
        faults += [actual.faces.sentence(fault, found) for fault, found in faulty.items()]
        faults.append(_lost_texture(expected, actual))
        if not self._views:
            return Comparison(subject, list(filter(None, faults)))

        pictures = render(scene, self._views, self._scratch) if exact else []
        drawn, moving = _seen_by_camera(actual, self._result), _moving(actual, self._result) & (not exact)
        moving |= actual.of_object(lambda item: item.is_simulated)
        marked = np.concatenate([[], *faulty.values()])
        masks, shares, failing = [], [], []
        depths = in_parallel(lambda view: look_at(actual, view, drawn, moving), self._views)
        for number, (before, after) in enumerate(zip(self._depths, depths)):
            different = self._depths_differ(before, after, exact)
            if exact:
                different |= self._colours_differ(before, self._pictures[number], pictures[number]) & ~after.doubtful
            covered = int(((before.nearest >= 0) | (after.nearest >= 0) | different).sum()) or 1
            if different.sum() > max(SHARE_ALLOWED * covered, PIXELS_ALLOWED):
                failing.append(number)
            masks.append(different | after.shows(marked))
            shares.append(float(masks[-1].sum() / covered))

        worst = max(failing or range(len(shares)), key=lambda number: shares[number])
        view = self._views[worst]
        if failing:
            faults.append(f"{shares[worst]:.1%} of the pixels differ, seen from {view.name}")
        picture = pictures[worst] if exact else render(scene, [view], self._scratch)[0]
        return Comparison(subject, list(filter(None, faults)), shares[worst], view.name,
                          (self._pictures[worst], picture, highlighted(self._pictures[worst], masks[worst])))

    def _doubtful(self, view: View) -> Array:
        """Marks source triangles that may rightly be absent: simulated or unseen ones, and culled back faces."""
        source = self._source
        doubtful = source.of_object(lambda item: item.is_simulated or not item.camera_sees)
        if self._culled:
            away = dot(source.fronts, source.centroids - view.matrix[:3, 3]) > 0
            doubtful |= away & source.with_look(lambda look: not look.shading.two_sided)
        return doubtful

    def _depths_differ(self, before: DepthImage, after: DepthImage, exact: bool) -> Array:
        nearer, farther = np.minimum(before.depth, after.depth), np.maximum(before.depth, after.depth)
        different = farther > nearer * (1 + DEPTH_TOLERANCE) + 4 * self._source.precision
        ignored = before.doubtful | after.doubtful
        if not exact:
            ignored |= before.shows(np.flatnonzero(self._source.of_object(lambda item: item.moves)))
        return patches(different & ~ignored, 2)

    def _colours_differ(self, before: DepthImage, expected: Array, actual: Array) -> Array:
        different = abs(expected.astype(int) - actual).max(axis=2) > COLOUR_TOLERANCE
        return patches(different & ~(before.doubtful | before.contested | before.shows(self._shaded_otherwise)), 3)


def _shaded_otherwise(source: Triangles) -> Array:
    """Marks the triangles that Cycles rightly shades differently once they are merged.

    A material that depends on its object is merged only at the user's word. And Cycles gives each triangle of a bent,
    flat-shaded face its own normal, where EEVEE, exporters and batches give it the face's. In 4.3 it also
    bends smooth faces towards their flat neighbours. It draws no metaballs in a background scene, which the source
    is to the studio.
    """
    is_flat = np.linalg.norm(source.normals, axis=1) > 0.9999
    is_bent = dot(source.normals, source.fronts) < 0.999 * np.linalg.norm(source.fronts, axis=1)
    by_object = source.with_look(lambda look: look.shading.needs_object or look.shading.needs_scale)
    by_kind = source.of_object(lambda item: item.mixes_flat_and_smooth or item.is_metaball
                               or item.name.startswith(UNTINTED))
    return np.asarray((is_flat & is_bent) | by_object | by_kind)


def _seen_by_camera(actual: Triangles, result: Triangles) -> Array:
    """Marks the triangles that a camera sees, going by the merged scene, since files lose ray visibility.

    Otherwise a batch that only casts shadows would fill any hole that culling left.
    """
    unseen = {item.name for item in result.objects} - {item.name for item in result.objects if item.camera_sees}
    return actual.of_object(lambda item: item.camera_sees and item.name not in unseen)


def _moving(actual: Triangles, result: Triangles) -> Array:
    """Marks the triangles of moving objects. A file may hold one as a still object, under a numbered name."""
    def unnumbered(name: str) -> str:
        return family_name(name).rstrip(digits)

    names = {unnumbered(item.instanced_name) for item in result.objects if item.moves}
    return actual.of_object(lambda item: item.moves or unnumbered(item.name) in names)


def _lost_texture(expected: Triangles, actual: Triangles) -> str:
    excused = {look.name for look in expected.looks if look.missing_images}
    known = {look.name for look in expected.looks} - excused
    used = [actual.looks[number] for number in np.unique(actual.look_numbers)]
    lost = [name for look in used if look.name in known for name in look.missing_images]
    return f"the texture {lost[0]} is not found" if lost else ""
