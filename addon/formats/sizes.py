"""What a level weighs as files: on disk, gzipped, and in a GLB's vertex, index and instance buffers."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from ..core.arrays import in_parallel
from ..model.report import INSTANCE_BYTES, Figures, Report
from ..outputs import Outputs
from .gltf.document import Json, element_size
from .gltf.files import read_content
from .gltf.references import INSTANCING, PRIMITIVE, follow

SAMPLES, SAMPLE_BYTES = 8, 2**16  # a file that is larger than all of them is gzipped only in part
MODELS = (".glb", ".fbx", ".obj", ".blend")
NOT_SHIPPED = (".js", ".gd", ".cs", ".import", ".meta")


def with_sizes(report: Report, source: Path | None, needed: Iterable[Path], outputs: Outputs, extension: str) -> Report:
    """After is the model in one format, with its textures, lightmaps and tables. `source` is None if it is unsaved."""
    model = outputs.path(f".{extension}")
    if model not in outputs.paths:
        return report
    written = [outputs.staged(path) for path in outputs.paths
               if path.suffix not in NOT_SHIPPED and (path.suffix == model.suffix or path.suffix not in MODELS)]
    read = [path for path in {each.resolve() for each in (source, *needed)} if path.is_file()] if source else []
    before, after = in_parallel(_file_figures, (read, written))
    before, after = report["before"] | before, report["after"] | after
    for figures, path in ((before, source), (after, outputs.staged(model))):
        if path and path.suffix.lower() in (".glb", ".gltf"):
            figures["gpu_bytes"] = buffer_bytes(read_content(path))
    return report | {"before": before, "after": after}


def _file_figures(paths: list[Path]) -> Figures:
    sizes = [path.stat().st_size for path in paths]
    return {"disk_bytes": sum(sizes), "gzip_bytes": sum(map(_gzipped, paths, sizes)),
            "gzip_is_estimate": max(sizes) > SAMPLES * SAMPLE_BYTES} if paths else {}


def _gzipped(path: Path, size: int) -> int:
    with path.open("rb") as file:
        if size <= SAMPLES * SAMPLE_BYTES:
            return len(zlib.compress(file.read(), wbits=31))
        packed = 0
        for number in range(SAMPLES):
            file.seek((2 * number + 1) * size // (2 * SAMPLES) - SAMPLE_BYTES // 2)
            packed += len(zlib.compress(file.read(SAMPLE_BYTES)))
    return packed * size // (SAMPLES * SAMPLE_BYTES)


def buffer_bytes(content: Json) -> int:
    """A shared accessor counts once, and an instance as a matrix."""
    def accessors(*paths: str) -> list[Json]:
        return [content["accessors"][index] for index in {holder[key] for holder, key in follow(content, *paths)}]

    vertices = accessors(f"{PRIMITIVE}/attributes/*", f"{PRIMITIVE}/targets/*/*")
    tables = [holder[key] for holder, key in follow(content, f"nodes/*/extensions/{INSTANCING}/attributes")]
    return int(sum(each["count"] * (element_size(each) + -element_size(each) % 4) for each in vertices)
               + sum(each["count"] * element_size(each) for each in accessors(f"{PRIMITIVE}/indices"))
               + sum(INSTANCE_BYTES * content["accessors"][min(table.values())]["count"] for table in tables if table))
