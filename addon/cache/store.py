"""The folder of kept results: one file for each, within a size limit.

Runs share it without locks. A file takes its name only when it is whole, and it begins with its own checksum, so one
that is damaged, or that another run has just removed, only counts as missing. So does every failure of the disk.
"""

import dataclasses
import hashlib
import io
import os
import pickle
import tempfile
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..libraries import own_folder

MISSING: Any = object()
SUFFIX = ".drawless"  # no other file is ever removed
MEGABYTES = 2000
LEAST_BYTES = 100_000  # what a file counts for, which bounds their number too
TRIMMED = 0.8  # the share of the limit that is left after a trim, so that trims are rare
NUMPY_NAMES = {"_frombuffer", "_reconstruct", "dtype", "ndarray", "scalar"}


class Store:
    def __init__(self, folder: Path, most_bytes: float) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        self._room = 0.0  # what may be added before the folder is measured again

    def load(self, key: str) -> Any:
        """Returns the value that was saved, or MISSING."""
        try:
            with self._path(key).open("rb") as file:
                checksum, data = file.read(32), file.read()
        except OSError:
            return MISSING
        if checksum != _checksum(key, data):
            return MISSING
        with suppress(OSError):
            os.utime(self._path(key))  # the entries that were used longest ago go first
        try:
            return _PlainData(io.BytesIO(data)).load()
        except pickle.UnpicklingError:
            return MISSING

    def save(self, key: str, value: object) -> None:
        data = pickle.dumps(value, protocol=5)
        if len(data) > self._most_bytes / 4:
            return
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            descriptor, scratch = tempfile.mkstemp(SUFFIX, dir=self._folder)  # if a crash leaves it, a trim takes it
            try:
                with open(descriptor, "wb") as file:
                    file.writelines((_checksum(key, data), data))
                os.replace(scratch, self._path(key))
            finally:
                Path(scratch).unlink(missing_ok=True)
            self._room -= max(len(data), LEAST_BYTES)
            if self._room < 0:
                self._trim()

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}{SUFFIX}"

    def _trim(self) -> None:
        files = []
        for path in self._folder.glob(f"*{SUFFIX}"):
            with suppress(OSError):
                files.append(((status := path.stat()).st_mtime_ns, max(status.st_size, LEAST_BYTES), path))
        total = sum(size for _, size, _ in files)
        for _, size, path in sorted(files) if total > self._most_bytes else ():
            if total > TRIMMED * self._most_bytes:
                with suppress(OSError):
                    path.unlink()
                total -= size
        self._room = min(self._most_bytes - total, (1 - TRIMMED) * self._most_bytes)  # other runs add files too


class _PlainData(pickle.Unpickler):
    """Builds only arrays and Drawless's own records, so that a file in the cache cannot run a program."""

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if (package == "numpy" and name in NUMPY_NAMES) or (module, name) == ("builtins", "slice"):
            return super().find_class(module, name)
        if module.startswith(__name__.removesuffix("cache.store")) and name.isidentifier():
            kind = super().find_class(module, name)
            if isinstance(kind, type) and (dataclasses.is_dataclass(kind) or issubclass(kind, tuple | Enum)):
                return kind
        raise pickle.UnpicklingError(f"{module}.{name} is no plain data")


def open_store() -> Store | None:
    """Returns None if there is no folder to write to, or if DRAWLESS_CACHE_SIZE leaves no room."""
    typed = os.environ.get("DRAWLESS_CACHE_SIZE", "").strip() or str(MEGABYTES)
    if not typed.isdecimal():
        raise UsageError(f"DRAWLESS_CACHE_SIZE cannot be {typed!r}: expected a whole number of megabytes.")
    return _store(folder, int(typed) * 1e6) if int(typed) and (folder := own_folder("results")) else None


_store = cache(Store)


def _checksum(key: str, data: bytes) -> bytes:
    hasher = hashlib.sha256(key.encode())
    hasher.update(data)
    return hasher.digest()
