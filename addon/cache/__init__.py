"""Keeps the results of slow work between runs, by a digest of all that each depends on.

A kept result must equal a new one, so the work must be deterministic, and may depend on nothing but its inputs. The
digest also covers Drawless's own code and what it runs on, so no format of an entry needs a version.
"""

import platform
import sys
from collections.abc import Callable, Generator
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ..version import code_digest
from .digests import digest
from .store import MISSING, Store, open_store

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


class Cache:
    """`is_on` is `settings.cache`. If it is off, all work is simply done."""

    def __init__(self, is_on: bool) -> None:
        self._store: Store | None = open_store() if is_on else None
        self._context: bytes | None = None

    def given(self, fingerprint: Callable[[], bytes | None]) -> "Cache":
        """Returns a cache for work that also depends on what a fingerprint stands for. If there is none, it is off."""
        found = fingerprint() if self._store else None
        (narrowed := Cache(bool(found)))._context = found
        return narrowed

    def peek(self, inputs: object) -> Any:
        """Returns what `result` has kept for these inputs, or None."""
        found = self._store.load(self._key(inputs)) if self._store else MISSING
        return None if found is MISSING else found

    def result(self, inputs: object, make: Callable[[], R]) -> R:
        """Returns what `make` returned for these inputs. They are plain data, and begin with a name for the work."""
        if not self._store:
            return make()
        if (found := self._store.load(key := self._key(inputs))) is MISSING:
            self._store.save(key, found := make())
        return found

    def work(self, inputs: object, make: Callable[[], Generator[T, None, R]]) -> Generator[T, None, R]:
        """Like `result`, for work that yields its progress. Work that is stopped keeps nothing."""
        if not self._store:
            return (yield from make())
        if (found := self._store.load(key := self._key(inputs))) is MISSING:
            self._store.save(key, found := (yield from make()))
        return found

    def function(self, function: Callable[P, R]) -> Callable[P, R]:
        """Wraps a pure function. Its arguments are its inputs, so none can be forgotten."""
        return wraps(function)(lambda *values, **named: self.result(
            (function.__qualname__, values, named), lambda: function(*values, **named)))

    def generator(self, function: Callable[P, Generator[T, None, R]]) -> Callable[P, Generator[T, None, R]]:
        """Like `function`, for one that yields its progress."""
        return wraps(function)(lambda *values, **named: self.work(
            (function.__qualname__, values, named), lambda: function(*values, **named)))

    def _key(self, inputs: object) -> str:
        return digest((_installation(), self._context, inputs)).hex()


@cache
def _installation() -> tuple[str, ...]:
    return code_digest(), __name__, sys.version, platform.machine(), np.__version__
