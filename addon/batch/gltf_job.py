"""Opens a job's glTF input, which needs a Blender only for what `Job.needs_blender` lists."""

from functools import partial

from ..export import exporting
from ..formats.gltf.nodes import scene_nodes
from ..formats.gltf.reader import GltfInput, GltfReader
from ..model.comparison import Comparison
from ..model.jobs import Job
from ..model.stages import Measured
from ..outputs import Outputs
from ..settings import Settings, read_settings
from .opened import Exporting, Opened


def open_gltf(job: Job) -> Opened:
    settings = read_settings(*job.layers)
    source, host_for, version = GltfInput(job.source, settings), None, None
    if settings.find_start:
        settings = settings.with_found_start(node.name for node in scene_nodes(source.document.json))
    if job.needs_blender:
        import bpy

        from ..blender.gltf_host import GltfHost

        host_for, version = partial(GltfHost, settings=settings), bpy.app.version_string

    def export(outputs: Outputs) -> Exporting:
        yield 0.0, "Collecting"
        level = yield from exporting(GltfReader(source, settings, host_for), settings, outputs)
        return level, partial(_verify, job, source, level, settings, outputs)

    return Opened(settings, source.files, export, version)


def _verify(job: Job, source: GltfInput, level: Measured, settings: Settings, outputs: Outputs) -> list[Comparison]:
    """Compares the parsed files, and then pictures and the other formats if Blender takes part."""
    from ..verify.gltf import verify_gltf

    parsed = verify_gltf(job.source, source.document, level, settings, outputs)
    if parsed.faults or not job.needs_blender:
        return [parsed]
    from ..blender.gltf_host import open_result
    from ..verify.in_blender import verify_import

    return verify_import(job.source, parsed, level, lambda: open_result(level, source.document, settings, outputs),
                         settings, outputs)
