"""The level that the viewer shows: its files, and what its report says of it. It follows each new export."""

import json
import os
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..errors import DrawlessError
from ..formats.gltf.files import outside_files, read_asset
from ..formats.gltf.loading import load_gltf
from ..formats.level_files import TEXTURES_SUFFIX, side_files_of
from ..formats.report_file import digest, read_report, report_path
from ..model.report import REJECTED_SUFFIX, Report

# A renamed GLB still names the folder that it was exported with.
NAMED_FOLDER = re.compile(rf'"([^"/]+{re.escape(TEXTURES_SUFFIX)})/')


class Level:
    """A level as it is on disk now. If its last run missed a view budget, that run's files stand in for the model."""

    def __init__(self, model: Path) -> None:
        self.model, self.stem, archive = model, model.with_suffix(""), model.with_suffix(REJECTED_SUFFIX)
        self._files, self._folders = {model, *side_files_of(model)}, {self.stem.name + TEXTURES_SUFFIX}
        self._watched = {path: _signature(path) for path in (model, archive, report_path(self.stem))}
        report = read_report(self.stem)
        self._source = model.parent / str(report.get("source") or report_path(self.stem).name)
        self._watched.setdefault(self._source, _signature(self._source))
        self._archive = archive if archive.name in report.get("outputs", ()) and zipfile.is_zipfile(archive) else None
        self.fault = "" if self._archive else _fault_of(self._read_model)
        # The page loads the level again when `version` changes.
        self.state: dict[str, Any] = {"name": model.name, "version": str(self._watched[self._archive or model])}
        try:
            self.state |= self._reported(report)
        except (KeyError, TypeError, AttributeError):  # the report is damaged
            self.state |= self._reported({})

    @property
    def has_changed(self) -> bool:
        return any(_signature(path) != known for path, known in self._watched.items())

    def read(self, name: str) -> bytes | None:
        """Returns one of the level's files by its path from the folder, or None for any other name."""
        with suppress(OSError, KeyError, zipfile.BadZipFile):
            if self._archive:
                with zipfile.ZipFile(self._archive) as archive:
                    return archive.read(name)
            if self.model.parent / name in self._files or name.rpartition("/")[0] in self._folders:
                return read_within(self.model.parent, name)
        return None

    def thorough_fault(self) -> str:
        """Returns what the glTF reader finds wrong in the whole file. That takes long, so only a failed page asks."""
        return "" if self._archive else _fault_of(lambda: load_gltf(self.model))

    def _read_model(self) -> None:
        content, binary = read_asset(self.model)
        if not file_within(self.model.parent, self.model.name):
            raise DrawlessError("The file is hidden, or a link that leads out of its folder.")
        try:
            self._files |= outside_files(content, self.model.parent)
            is_whole = all("uri" in each or len(binary or b"") >= each["byteLength"]
                           for each in content.get("buffers", ())[:1])
        except (KeyError, TypeError, AttributeError):
            is_whole = False
        if not is_whole:
            load_gltf(self.model)  # it names the place
        self._folders.update(map(unquote, NAMED_FOLDER.findall(json.dumps(content["asset"]))))

    def _reported(self, report: Report) -> dict[str, Any]:
        """Returns the notice and the worst views. A report gives views only for the very model that it describes."""
        known = (report.get("digests") or report.get("stamp", {}).get("files", {})).get(self.model.name)
        is_own = self.model.name in report.get("outputs", ()) and known in (None, digest(self.model))
        causes = " ".join(problem.partition(". ")[0].rstrip(".") + "." for problem in report.get("problems", ()))
        if self._archive:
            notice = f"{causes} This is the level that was not written."
        elif causes:
            notice = "This model is from an earlier export. " * (not self.fault) + f"The last export failed. {causes}"
        elif self.fault:
            notice = ""
        elif report and not is_own:
            notice = "This model is not the one that the last export wrote."
        elif not report and report_path(self.stem).exists():
            notice = "The report cannot be read, so the worst views are not known."
        else:
            notice = f"{self._source.name} was saved after this export." * self._is_source_newer(report)
        own = report if is_own or self._archive else Report()
        views = own.get("views")
        return {"notice": notice, "starts": own.get("walk", {}).get("starts"), "views": views and {
            "draws": views["worst_draw_calls"], "triangles": views["worst_triangles"]}}

    def _is_source_newer(self, report: Report) -> bool:
        """A checkout changes dates, so the digest decides if the report has one."""
        with suppress(OSError):
            if self._source.is_file() and self._source.stat().st_mtime > report_path(self.stem).stat().st_mtime:
                return report.get("stamp", {}).get("files", {}).get(report["source"]) != digest(self._source)
        return False


def _fault_of(read: Callable[[], object]) -> str:
    try:
        read()
    except (DrawlessError, OSError) as error:
        return str(error)
    return ""


def _signature(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        return (status := path.stat()).st_mtime_ns, status.st_size
    return None


def read_within(folder: Path, name: str) -> bytes | None:
    return path.read_bytes() if (path := file_within(folder, name)) else None


def file_within(folder: Path, name: str) -> Path | None:
    """Returns None for what cannot be read, is hidden, or lies outside once links are followed."""
    if Path(name).anchor:  # on Windows, even resolving it could ask another machine
        return None
    with suppress(OSError, ValueError, RuntimeError):  # a name that no file can have, or links in a circle
        parts = (path := (folder / name).resolve()).relative_to(folder.resolve()).parts
        if not any(part.startswith(".") for part in parts) and path.is_file() and os.access(path, os.R_OK):
            return path
    return None
