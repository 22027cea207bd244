"""Remembers where each scene was last exported.

The memory lies in the extension's own folder and not in the .blend. So an export changes no source, Undo does not
forget it, and a copy of a file or a scene never writes over the original's level.
"""

import json
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import bpy
from bpy.types import Scene

from .. import libraries
from ..blender.result_record import source_of
from .findings import add_handler

FILE_NAME = "last_exports.json"
MOST_REMEMBERED = 200


class LastExport(NamedTuple):
    stem: str
    formats: list[str]  # that were written
    chosen: list[str]  # the formats that the settings asked for at the time


_exports: dict[tuple[str, str], LastExport] = {}  # by the .blend's path and the scene's name, the latest last


def last_export(scene: Scene) -> LastExport | None:
    return _exports.get(_key(scene))


def remember_export(scene: Scene, export: LastExport) -> None:
    _load()  # another Blender may have added to the file
    _exports.pop(_key(scene), None)
    _exports[_key(scene)] = export
    if bpy.data.filepath and (path := _path()):
        with suppress(OSError):  # it then lasts for this session
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps([each for each in _exports.items() if each[0][0]][-MOST_REMEMBERED:]), "utf-8")


def _key(scene: Scene) -> tuple[str, str]:
    return bpy.data.filepath, source_of(scene).name


def _path() -> Path | None:
    return libraries.extension_folder and libraries.extension_folder / FILE_NAME


def _load() -> None:
    with suppress(OSError, ValueError, TypeError):
        if path := _path():
            _exports.update({tuple(key): LastExport(*export) for key, export in json.loads(path.read_bytes())})


def _forget_unsaved(*_: object) -> None:
    for key in [key for key in _exports if not key[0]]:
        del _exports[key]


def attach(undo: ExitStack) -> None:
    _load()
    add_handler(undo, bpy.app.handlers.load_pre, _forget_unsaved)
    undo.callback(_exports.clear)
