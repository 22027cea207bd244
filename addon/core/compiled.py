"""Compiles the inner loops that numpy cannot express to machine code, with Numba."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from ..libraries import library

F = TypeVar("F", bound=Callable[..., Any])

_COMPILING = threading.Lock()


def compiled(function: F) -> F:
    """Marks a function of numbers and arrays as a kernel. It releases the GIL, so `in_parallel` can spread it.

    Numba is imported only when a kernel is first called. It keeps the machine code on disk until the kernel's file
    changes, so a kernel may call only kernels of its own file, and use only that file's constants.
    """
    scope, name = function.__globals__, function.__name__

    @wraps(function)
    def first_call(*arguments: Any) -> Any:
        with _COMPILING:
            for own, kernel in list(scope.items()):
                if getattr(kernel, "__code__", None) is cast(Any, first_call).__code__:
                    scope[own] = _dispatcher(kernel.__wrapped__)
        return scope[name](*arguments)

    return cast(F, first_call)


def _dispatcher(function: Any) -> Any:
    library("llvmlite")
    numba = library("numba")
    # The stored code names its module, and one checkout can be imported under several names.
    function.__qualname__ = f"{function.__module__.partition('.core.')[0]}.{function.__name__}"
    try:
        return numba.njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:  # no folder can be written
        return numba.njit(nogil=True, error_model="numpy")(function)
