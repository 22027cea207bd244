"""Runs JavaScript, and through it the WebAssembly modules of npm packages, in V8.

A module from npm needs the JavaScript that comes with it, so a bare WebAssembly runtime would not do. The code has no
access to files or the network.
"""

import json
import threading
from contextlib import suppress
from typing import Any, Self

import numpy as np

from .errors import DrawlessError
from .libraries import library

# Optimized code at once: V8 cannot replace a function while it runs, and an encoder spends seconds in one call.
_V8_FLAGS = ("--single-threaded", "--no-liftoff")
_STARTING = threading.Lock()

_BRIDGE = """
globalThis.console = {log() {}, warn() {}, error() {}};
const bridge = {
  inputs: [],
  allocate(type, length) {
    const array = new globalThis[type](length);
    this.inputs.push(array);
    return array.buffer;
  },
  async call(name, values) {
    const inputs = this.inputs.splice(0);
    const results = await (0, eval)(name)(...values.map(([isArray, value]) => isArray ? inputs.shift() : value));
    // A view is copied, since it may lie in a module's memory.
    this.results = Array.from(results ?? [], each => ArrayBuffer.isView(each) ? each.slice() : each);
    return JSON.stringify(this.results.map(each => ArrayBuffer.isView(each) ? [each.constructor.name, each.length]
                                                                            : [null, each]));
  },
};
"""
_DTYPES = {f"{name.title()}Array": np.dtype(name) for name in (
    "int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")}
_ARRAY_TYPES = {dtype: name for name, dtype in _DTYPES.items()}


class JavaScript:
    """One V8 isolate that has run these scripts. Use it in a `with` block, and from one thread at a time.

    Isolates run in parallel, since a call releases Python's lock. The scripts cannot be ES modules, so take out
    their `export` and `import.meta`.
    """

    def __init__(self, *scripts: str) -> None:
        self._v8 = library("py_mini_racer")
        with _STARTING:  # V8 crashes if its first two isolates start together
            with suppress(self._v8.LibAlreadyInitializedError):
                self._v8.init_mini_racer(flags=_V8_FLAGS)
            self._isolate = self._v8.MiniRacer()
        for script in (_BRIDGE, *scripts):
            self._isolate.eval(f"{script}\n;undefined")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._isolate.close()

    def call(self, function: str, *arguments: Any) -> list[Any]:
        """Calls a function of the scripts, which may be async, and returns the list that it returns.

        Bytes and numpy arrays arrive as flat typed arrays, and typed arrays come back as numpy arrays. All else
        travels as JSON.
        """
        values = [self._send(each) for each in arguments]
        try:
            results = json.loads(self._isolate.eval(f"bridge.call({json.dumps(function)}, {json.dumps(values)})").get())
        except (self._v8.JSEvalException, self._v8.JSPromiseError) as error:
            raise DrawlessError(f"WebAssembly failed in {function}: {str(error).strip().splitlines()[0]}") from error
        return [self._receive(index, kind, value) if kind else value for index, (kind, value) in enumerate(results)]

    def _send(self, data: Any) -> tuple[bool, Any]:
        """Copies an array into the isolate. Returns whether the data is one, and else the data."""
        if not isinstance(data, bytes | np.ndarray):
            return False, data
        array = np.frombuffer(data, np.uint8) if isinstance(data, bytes) else data
        buffer = self._isolate.eval(f"bridge.allocate('{_ARRAY_TYPES[np.dtype(array.dtype.name)]}', {array.size})")
        if array.size:
            np.frombuffer(buffer, array.dtype).reshape(array.shape)[...] = array
        return True, None

    def _receive(self, index: int, kind: str, length: int) -> Any:
        buffer = self._isolate.eval(f"bridge.results[{index}].buffer") if length else b""
        return np.frombuffer(buffer, _DTYPES[kind]).copy()
