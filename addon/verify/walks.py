"""Looks around from random eyes of the walk, for anything in sight that was removed or that engines hide there."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, unit
from ..core.mesh.geometry import area_vectors
from ..core.visibility.raster import Fragments, cube_fragments
from ..core.visibility.visible_sets import OUTSIDE
from ..errors import DrawlessError
from ..formats.gltf.document import Document
from ..formats.gltf.references import FILES
from ..formats.level_files import VISIBILITY_SUFFIX
from ..formats.visibility_reading import read_visibility
from ..model.comparison import Comparison
from ..model.drawn_from import drawn_from
from ..model.occluders import drawn, hiding
from ..model.progress import Progress
from ..model.report import some
from ..model.scene import Scene
from ..model.stages import Batched, Survey
from ..outputs import Outputs
from ..settings import Settings
from .masks import PIXELS_ALLOWED, highlighted, patches

SUBJECT = "the walk"
EYES = 32
SIZE = 160  # pixels along a face of the cube
TIE = 1e-4  # of the depth
NOTHING = -1
LIGHT = np.array([0.3, 0.5, 0.8])
FACES = [[0, 3, 4], [1, 2, 5]]  # of the cube, as a picture shows them


def verify_walk(level: Batched, settings: Settings, outputs: Outputs) -> Generator[Progress, None, Comparison]:
    """Checks the visible sets of the file that ships. Kept objects hide nothing here, so doors count as open."""
    assert level.survey.walk
    try:
        survey = _as_shipped(level, shipped_visibility(outputs)) if settings.target.has_runtime else level.survey
    except DrawlessError as error:
        return Comparison(SUBJECT, [str(error).rstrip(".")])
    scene, world, sets = level.scene, level.scene.world, survey.visibility
    walls, shown = hiding(scene), drawn(scene) | ~scene.merging.take(world.owners)
    two_sided = scene.by_surface(lambda surface: surface.has_back).take(world.materials)
    sights = []
    for eye in level.survey.walk.random_eyes(EYES, 0):
        yield 1.0, "Verifying the walk"
        fragments = cube_fragments(world.positions, world.triangles, two_sided, eye, SIZE)
        hidden = shown & ~drawn_from(scene, survey, int(sets.cells_at(eye[None])[0]) if sets else OUTSIDE)
        after, depths = _nearest(fragments.only((walls & ~hidden).take(fragments.triangles)))
        lost, lost_depths = _nearest(fragments.only(hidden.take(fragments.triangles)))
        holes = patches(lost_depths < depths * (1 - TIE), 2)
        sights.append((holes, np.where(holes, lost, after), after, eye))
    holes, before, after, eye = max(sights, key=lambda sight: sight[0].sum())
    view, share = "({:.2f}, {:.2f}, {:.2f})".format(*eye), float(holes.mean())
    names = [source.owner for source in scene.sources_of(world.owners[before[holes]])]
    faults = [f"an eye at {view} would miss {some(names)}"] * bool(holes.sum() > PIXELS_ALLOWED)
    picture = _shaded(scene, before)
    return Comparison(SUBJECT, faults, share, view, (picture, _shaded(scene, after), highlighted(picture, holes)))


def shipped_visibility(outputs: Outputs) -> bytes:
    """Returns the visible sets that an engine's script will read: from the GLB if it holds its side files."""
    if (model := outputs.path(".glb")) in outputs.paths:
        document = Document.of_glb(outputs.staged(model).read_bytes())
        for each in document.json.get("extensions", {}).get(FILES, {}).get("files", ()):
            if each["name"] == "visibility":
                return bytes(document.views[each["bufferView"]])
    path = outputs.path(VISIBILITY_SUFFIX)
    return outputs.staged(path).read_bytes() if path in outputs.paths else b""


def _as_shipped(level: Batched, data: bytes) -> Survey:
    """Returns the level's survey with the sets, the lookup and the parts' targets that the file has."""
    if not (sets := level.survey.visibility):
        return level.survey
    stored, part_targets = read_visibility(data), sets.part_targets.copy()
    batches = [(batch.name, batch.targets.parts) for batch in level.batches if batch.targets]
    for name, parts in batches:
        if len(targets := stored.targets.get(name, parts[:0])) == len(parts):
            part_targets[parts] = targets
        if not np.array_equal(part_targets[parts], targets) or targets.max() >= 8 * stored.bits.shape[1]:
            raise DrawlessError(f"The visible sets do not fit {name}.")
    if stored.lookup.cells.max(initial=-1) >= len(stored.bits):
        raise DrawlessError("The visible sets lack a view cell.")
    return replace(level.survey, visibility=replace(sets, bits=stored.bits, zones=stored.zones, rounded=stored.lookup,
                                                    part_targets=part_targets))


def _nearest(fragments: Fragments) -> tuple[Array, Array]:
    """Returns two pictures of the unfolded cube: the nearest triangle in each pixel, and its depth."""
    triangles, depths = np.full(6 * SIZE * SIZE, NOTHING), np.full(6 * SIZE * SIZE, np.inf)
    np.fmin.at(depths, fragments.pixels, fragments.depths)
    front = fragments.only(fragments.depths == depths.take(fragments.pixels))
    triangles[front.pixels] = front.triangles
    return _unfolded(triangles), _unfolded(depths)


def _unfolded(cube: Array) -> Array:
    faces = cube.reshape(6, SIZE, SIZE)[:, ::-1]
    return np.block([[faces[number] for number in row] for row in FACES])


def _shaded(scene: Scene, triangles: Array) -> Array:
    world, shown, picture = scene.world, triangles != NOTHING, np.zeros((*triangles.shape, 3), np.uint8)
    picture[shown] = 150 + 100 * unit(area_vectors(world.positions, world.triangles[triangles[shown]])) @ LIGHT[:, None]
    return picture
