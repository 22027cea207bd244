"""Makes a finished document as small as the settings ask, and writes it."""

import hashlib
import re
from collections.abc import Mapping, Sequence

import numpy as np

from ...cache import Cache
from ...core.mesh.geometry import y_up
from ...errors import DrawlessError
from ...libraries import library
from ...model.images import Impostors, LevelImage
from ...model.stages import Batched
from ...outputs import Outputs
from ...settings import Settings
from ..level_files import SIDE_FILES, TABLE_SUFFIX, lightmap_images, side_data
from .compressing import compress
from .document import Document, Json, add_extras, extras_of
from .level_images import with_images
from .references import FILES, WALK
from .streamed_images import with_image_files


def write_glb(document: Document, level: Batched, images: Sequence[LevelImage], settings: Settings,
              outputs: Outputs, impostors: Impostors) -> tuple[Json, list[str]]:
    """Returns the JSON as it was written, and warnings. The side files must be staged already.

    The document's geometry and images stay exact, and verification gets a file of it.
    """
    _note_side_files(document.json["asset"], outputs)
    _note_walk(document.json["asset"], level, settings)
    path, small, warnings = outputs.path(".glb"), with_images(document, images), []
    if settings.compresses:
        try:
            meshopt = library("meshopt")
        except DrawlessError as error:
            lack = f"the meshopt library is not available ({error.__cause__ or error})"
            if settings.compress != "auto":
                raise DrawlessError(f"Cannot compress {path.name}: {lack}. Set compress to none.") from error
            warnings.append(f"{path.name} is not compressed, since {lack}.")
        else:
            compress(small := small.copy(), meshopt, {batch.name for batch in level.batches}, Cache(settings.cache))
    small = with_image_files(small, images, settings.target, outputs)  # only now: UVs go by the full sizes
    beside = side_data(outputs) if settings.target.embeds_side_files else {}
    if files := {name: outputs.staged(each).read_bytes() for name, each in beside.items()} | impostors.files:
        _embed_side_files(small := small.copy(), files)
    small.write(outputs.stage(path))
    if settings.verify and small is not document:
        document.write(outputs.stage_exact(path))
    return small.json, [*warnings, *impostors.warnings]


def _note_side_files(asset: Json, outputs: Outputs) -> None:
    """Gives the asset a digest of each side file. That tells a loader of it, and makes Godot import a changed one."""
    for name, suffix in SIDE_FILES.items():
        if re.fullmatch("[0-9a-f]{64}", str(extras_of(asset).get(name))):  # an earlier run's, and not the user's own
            del asset["extras"][name]
        if (path := outputs.path(suffix)) in outputs.paths:
            digest = hashlib.sha256(outputs.staged(path).read_bytes())
            for image in lightmap_images(outputs).values() if suffix == TABLE_SUFFIX else ():
                digest.update(outputs.staged(image).read_bytes())
            add_extras(asset, **{name: digest.hexdigest()})


def _note_walk(asset: Json, level: Batched, settings: Settings) -> None:
    """Gives the asset the starts and the walker's size, in the file's axes and units, for the viewer."""
    if walk := level.report.get("walk"):
        sizes = {"height": settings.walk_height, "radius": settings.walk_radius, "step": settings.walk_step}
        add_extras(asset, **{WALK: {"starts": y_up(np.array(walk["starts"])).tolist(), **{
            name: metres / level.scene.metres_per_unit for name, metres in sizes.items()}}})


def _embed_side_files(document: Document, files: Mapping[str, bytes | memoryview]) -> None:
    """Copies each side file into a buffer view, byte for byte. No bundler or cache can then part it from the level."""
    document.use(FILES)
    document.json.setdefault("extensions", {})[FILES] = {"files": [
        {"name": name, "bufferView": document.add_view(data)} for name, data in files.items()]}
