"""What a level weighs as files: on disk, gzipped, and in a GLB's vertex, index and instance buffers."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..core.arrays import in_parallel
from ..model.advice import best, restated
from ..model.report import INSTANCE_BYTES, Advice, Figures, Report, bytes_text
from ..outputs import Outputs
from ..settings import Settings
from .download_advice import smaller_download
from .gltf.document import Json, element_size
from .gltf.files import read_content
from .gltf.references import INSTANCING, LOD_INDICES, PRIMITIVE, follow

SAMPLES, SAMPLE_BYTES = 64, 2**13  # a file that is larger than all of them is gzipped only in part
WINDOW = 2**15  # how far back gzip looks
FILES_NAMED = 5
MODELS = (".glb", ".fbx", ".obj", ".blend")
NOT_SHIPPED = (".js", ".gd", ".cs", ".import", ".meta")


def with_sizes(report: Report, source: Path | None, needed: Iterable[Path], outputs: Outputs,
               settings: Settings) -> Report:
    """After is the model in the first format, with its textures, lightmaps and tables. It may miss its budget.

    `source` is None if it is unsaved.
    """
    model = outputs.path(f".{settings.formats[0]}")
    if model not in outputs.paths:
        return report
    written = [path for path in outputs.paths
               if path.suffix not in NOT_SHIPPED and (path.suffix == model.suffix or path.suffix not in MODELS)]
    read = [path for path in {each.resolve() for each in (source, *needed)} if path.is_file()] if source else []
    sources, results = in_parallel(lambda side: [_weighed(path, side[1]) for path in side[0]], (
        (read, False), (list(map(outputs.staged, written)), bool(settings.max_download))))
    before, after = report["before"] | _total(sources), report["after"] | _total(results)
    report, candidates = report | {"before": before, "after": after}, list[Advice]()
    if source and source.suffix.lower() in (".glb", ".gltf"):
        before["gpu_bytes"] = buffer_bytes(read_content(source))
    if model.suffix == ".glb":
        after["gpu_bytes"] = buffer_bytes(content := read_content(outputs.staged(model)))
        candidates += smaller_download(report, content, results[written.index(model)].gzipped, settings)
    if 0 < settings.max_download * 1e6 < after["gzip_bytes"]:
        largest = sorted(zip(results, written), reverse=True)[:FILES_NAMED]
        files = ", ".join(f"{path.name} ({bytes_text(weight.gzipped)})" for weight, path in largest)
        report["problems"] = [*report["problems"], f"Over budget: a download of {after['gzip_bytes']:,} bytes, and "
                              f"max-download is {settings.max_download:g} MB. The largest files: {files}."]
    return report | {"advice": best([*(restated(each, report) for each in report.get("advice", ())), *candidates])}


class _Weight(NamedTuple):
    gzipped: int
    on_disk: int
    is_estimate: bool


def _total(weights: list[_Weight]) -> Figures:
    return {"disk_bytes": sum(each.on_disk for each in weights), "gzip_bytes": sum(each.gzipped for each in weights),
            "gzip_is_estimate": any(each.is_estimate for each in weights)} if weights else {}


def _weighed(path: Path, exactly: bool) -> _Weight:
    size = path.stat().st_size
    with path.open("rb") as file:
        if exactly or size <= SAMPLES * SAMPLE_BYTES:
            return _Weight(len(zlib.compress(file.read(), wbits=31)), size, False)
        packed = 0
        for number in range(SAMPLES):
            start = (2 * number + 1) * size // (2 * SAMPLES) - SAMPLE_BYTES // 2
            file.seek(max(start - WINDOW, 0))
            packer = zlib.compressobj(wbits=-15, zdict=file.read(min(start, WINDOW)))
            packed += len(packer.compress(file.read(SAMPLE_BYTES)) + packer.flush())
    return _Weight(packed * size // (SAMPLES * SAMPLE_BYTES), size, True)


def buffer_bytes(content: Json) -> int:
    """A shared accessor counts once, and an instance as a matrix."""
    def accessors(*paths: str) -> list[Json]:
        return [content["accessors"][index] for index in {holder[key] for holder, key in follow(content, *paths)}]

    vertices = accessors(f"{PRIMITIVE}/attributes/*", f"{PRIMITIVE}/targets/*/*")
    tables = [holder[key] for holder, key in follow(content, f"nodes/*/extensions/{INSTANCING}/attributes")]
    return int(sum(each["count"] * (element_size(each) + -element_size(each) % 4) for each in vertices)
               + sum(each["count"] * element_size(each) for each in accessors(f"{PRIMITIVE}/indices", LOD_INDICES))
               + sum(INSTANCE_BYTES * content["accessors"][min(table.values())]["count"] for table in tables if table))
