"""Measures a level's size: on disk, gzipped, and in a GLB's vertex, index and instance buffers."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.arrays import in_parallel
from ..model.advice import best, restated
from ..model.budgets import with_miss
from ..model.images import LevelImage
from ..model.report import Advice, Figures, Report, bytes_text
from ..outputs import Outputs
from ..settings import Settings
from .download_advice import smaller_download
from .gltf.document import Json
from .gltf.gpu_bytes import buffer_bytes
from .level_files import level_files

SAMPLES, SAMPLE_BYTES = 64, 2**13  # a file larger than all samples together has its gzipped size estimated
ALL_SAMPLES = 256  # for all inputs, or all outputs
WINDOW = 2**15  # how far back gzip looks
FILES_NAMED = 5


def with_sizes(report: Report, inputs: Iterable[Path], glb: Json | None, images: Sequence[LevelImage],
               outputs: Outputs, settings: Settings) -> Report:
    """Adds the sizes of the inputs and of the level in its first format, and checks the download budget.

    `glb` is the JSON of the GLB as it was written, if one was.
    """
    model, written = outputs.path(f".{settings.formats[0]}"), level_files(outputs, settings)
    read = [path for path in {each.resolve() for each in inputs} if path.is_file()]
    sources, results = in_parallel(lambda side: _all_weighed(*side), (
        (read, False), (list(map(outputs.staged, written)), bool(settings.max_download))))
    before, after = report["before"] | _total(sources), report["after"] | _total(results)
    report, candidates = report | {"before": before, "after": after}, list[Advice]()
    report["level_files"] = [path.relative_to(outputs.folder).as_posix() for path in written]
    if glb and model.suffix == ".glb":
        after["gpu_bytes"] = buffer_bytes(glb)
        candidates += smaller_download(report, images, results[written.index(model)].gzipped, settings)
    if 0 < settings.max_download * 1e6 < after["gzip_bytes"]:
        largest = sorted(zip(results, written), reverse=True)[:FILES_NAMED]
        files = ", ".join(f"{path.name} ({bytes_text(weight.gzipped)})" for weight, path in largest)
        report = with_miss(report, settings, "max_download", f"a download of {after['gzip_bytes']:,} bytes",
                           f" The largest files: {files}.{_left(report, settings)}")
    return report | {"advice": best([*(restated(each, report) for each in report.get("advice", ())), *candidates])}


def _left(report: Report, settings: Settings) -> str:
    """Says what share the images have in a download that is too large, and what can be done about that."""
    if not (images := sum(each["file_bytes"] or 0 for each in report.get("images", ()) if each["role"] != "lightmap")):
        return ""
    if settings.fit_textures and "max_download" in settings.by_preset:
        return f" Images take {bytes_text(images)}, and would be coarse with less."
    return f" Images take {bytes_text(images)}" + (
        ", and cannot be smaller." if settings.fit_textures else ", which fit-textures can lower.")


class _Weight(NamedTuple):
    gzipped: int
    on_disk: int
    is_estimate: bool


def gzipped_size(path: Path) -> int:
    return _weighed(path, None).gzipped


def _total(weights: list[_Weight]) -> Figures:
    return {"disk_bytes": sum(each.on_disk for each in weights), "gzip_bytes": sum(each.gzipped for each in weights),
            "gzip_is_estimate": any(each.is_estimate for each in weights)} if weights else {}


def _all_weighed(paths: list[Path], exactly: bool) -> list[_Weight]:
    """Many files share their samples by size, so that a folder of textures takes no longer than a few."""
    sizes = [path.stat().st_size for path in paths]
    each = max(sum(sizes) // ALL_SAMPLES, SAMPLE_BYTES)
    return [_weighed(path, None if exactly else min(size // each + 1, SAMPLES)) for path, size in zip(paths, sizes)]


def _weighed(path: Path, samples: int | None) -> _Weight:
    size = path.stat().st_size
    with path.open("rb") as file:
        if not samples or size <= samples * SAMPLE_BYTES:
            return _Weight(len(zlib.compress(file.read(), wbits=31)), size, False)
        packed = 0
        for number in range(samples):
            start = (2 * number + 1) * size // (2 * samples) - SAMPLE_BYTES // 2
            file.seek(max(start - WINDOW, 0))
            packer = zlib.compressobj(wbits=-15, zdict=file.read(min(start, WINDOW)))
            packed += len(packer.compress(file.read(SAMPLE_BYTES)) + packer.flush())
    return _Weight(packed * size // (samples * SAMPLE_BYTES), size, True)
