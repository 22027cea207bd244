"""Compiles the inner loops that numpy cannot express to machine code, with Numba."""

import hashlib
import sys
import threading
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

from ..libraries import library, own_folder
from ..library_table import LIBRARIES

F = TypeVar("F", bound=Callable[..., Any])

_COMPILING = threading.Lock()


def compiled(function: F) -> F:
    """Marks a function of numbers and arrays as a kernel. It releases the GIL, so `in_parallel` can spread it.

    Numba is imported only when a kernel is first called. It keeps the machine code on disk until the kernel's file
    changes, or one from which that imports a kernel. So a kernel may use only the constants of those files.
    """
    scope, name = function.__globals__, function.__name__
    vars(function)["is_kernel"] = True

    @wraps(function)
    def first_call(*arguments: Any) -> Any:
        with _COMPILING:
            if scope[name] is first_call:
                _hand_to_numba(scope)
        return scope[name](*arguments)

    return cast(F, first_call)


def _hand_to_numba(scope: dict[str, Any]) -> list[int]:
    """Replaces the kernels in a module's globals. Returns when each file changed whose kernels it imports."""
    kernels = {name: each.__wrapped__ for name, each in scope.items() if hasattr(each, "is_kernel")}
    imported = {id(each.__globals__): each.__globals__ for each in kernels.values() if each.__globals__ is not scope}
    times = [time for other in imported.values()
             for time in (*_hand_to_numba(other), Path(other["__file__"]).stat().st_mtime_ns)]
    for name, each in kernels.items():
        if isinstance(scope[name], FunctionType):
            scope[name] = _dispatcher(each, times) if each.__globals__ is scope else each.__globals__[each.__name__]
    return times


def noting_compilation(doing: str, work: Callable[..., object]) -> str:
    """Adds to a label that the work will be slow this once, if the kernels in its file are still to be compiled."""
    folder, source = _folder(), Path(work.__code__.co_filename)
    try:
        if not folder or any(index.stat().st_mtime >= source.stat().st_mtime
                             for index in folder.glob(f"*/{source.stem}.*.nbi")):
            return doing
    except OSError:
        return doing
    return f"Compiling for first use (up to 20 s). {doing}"


def _folder() -> Path | None:
    """Returns where the machine code is kept. It fits only one installation, under one name, Python and Numba."""
    key = repr((__file__, __name__, sys.version, LIBRARIES["numba"].version))
    return (folder := own_folder("compiled")) and folder / hashlib.sha256(key.encode()).hexdigest()[:12]


def _dispatcher(function: Any, times: list[int]) -> Any:
    library("llvmlite")
    numba = library("numba")
    # Without a folder, the code is stored beside its source, which can be imported under several names.
    function.__qualname__ = f"{function.__module__.partition('.core.')[0]}.{function.__name__}{sum(times) or ''}"
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_folder() or "")
    compiler = partial(numba.njit, function, nogil=True, error_model="numpy", forceinline=True)
    try:
        return compiler(cache=True)
    except RuntimeError:  # no folder can be written
        return compiler()
    finally:
        numba.config.CACHE_DIR = before  # other add-ons may use Numba too
