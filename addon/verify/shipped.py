"""Checks what other comparisons leave out of the files that ship: compression, levels of detail and visible sets."""

from collections.abc import Generator, Iterator

from ..errors import DrawlessError
from ..formats.gltf.loading import load_gltf
from ..model.comparison import Comparison
from ..model.progress import Progress
from ..model.stages import Batched
from ..outputs import Outputs
from ..settings import Settings
from .gltf.compression import compression_faults
from .gltf.file import GltfFile
from .gltf.layers import layer_comparison
from .gltf.lods import lod_faults
from .lod_levels import lod_comparison
from .walks import verify_walk


def verify_shipped(comparisons: list[Comparison], level: Batched, settings: Settings,
                   outputs: Outputs) -> Generator[Progress, None, list[Comparison]]:
    """Adds the faults of the shipped GLB to its comparison, and appends a comparison for the walk."""
    found = []
    for each in comparisons:
        if each.subject == outputs.path(".glb").name and not each.faults:
            each = next((other for other in _of_glb(level, settings, outputs) if other.faults), each)
        found.append(each)
    return [*found, (yield from verify_walk(level, settings, outputs))] if level.survey.walk else found


def _of_glb(level: Batched, settings: Settings, outputs: Outputs) -> Iterator[Comparison]:
    """Yields the checks of the shipped GLB. Each assumes that those before it have passed."""
    path = outputs.path(".glb")
    is_changed = outputs.exact(path) != outputs.staged(path)
    if not (is_changed or settings.lods):
        return
    try:
        shipped = GltfFile(load_gltf(outputs.staged(path), {each: outputs.staged(each) for each in outputs.paths}))
    except DrawlessError as error:
        yield Comparison(path.name, [str(error).rstrip(".")])
        return
    exact = GltfFile(load_gltf(outputs.exact(path))) if is_changed else shipped
    if is_changed:
        yield Comparison(path.name, list(compression_faults(exact, shipped)))
    if is_changed and settings.compresses:
        yield layer_comparison(path.name, exact, shipped)
    if settings.lods:
        merged = {batch.name for batch in level.batches if not batch.instances}
        faults = lod_faults(outputs.staged(path), shipped.document, exact.document, merged)
        yield lod_comparison(path.name, list(faults))
