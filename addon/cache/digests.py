"""Hashes plain data by its content: arrays, records, containers and single values."""

import dataclasses
import hashlib
from collections.abc import Callable, Mapping, Set
from enum import Enum
from typing import Any

import numpy as np


def digest(value: object) -> bytes:
    """Raises TypeError for a kind of value that it cannot see all of, so that no input is left out in silence."""
    hasher = hashlib.sha256()
    _feed(value, hasher.update)
    return hasher.digest()


def _feed(value: Any, update: Callable[[Any], None]) -> None:
    """Each value begins with its type and its length, so that no two give the same bytes."""
    if value is None or isinstance(value, str | int | float | Enum | np.generic):
        update(f"{value!a};".encode())
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        update(f"{value.dtype}{value.shape}".encode())
        update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
    elif isinstance(value, bytes | memoryview):
        update(f"bytes {memoryview(value).nbytes};".encode())
        update(value)
    elif isinstance(value, Set):
        _feed(["set", *sorted(map(digest, value))], update)
    else:
        parts = _parts(value)
        update(f"{type(value).__name__} {len(parts)};".encode())
        for part in parts:
            _feed(part, update)


def _parts(value: Any) -> list[Any] | tuple[Any, ...]:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, Mapping):
        return list(value.items())
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    raise TypeError(f"A {type(value).__name__} is no plain data, so the cache cannot tell whether it has changed.")
