"""Makes a process that was started for Drawless alone start and run faster. A user's session is left as it is."""

import gc
import os
import sys

from ..fetching import cache_folder


def tune_process() -> None:
    """To call before numpy is imported."""
    gc.set_threshold(100_000)  # a large level makes millions of objects and few cycles
    if "bpy" in sys.modules:
        sys.pycache_prefix = sys.pycache_prefix or _bytecode_folder()
    else:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads takes longer than they save


def blender_environment() -> dict[str, str]:
    """For a Blender with `--python-use-system-env`, which then keeps its bytecode but ignores the user's Python."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    return others | {"PYTHONNOUSERSITE": "1", "PYTHONPYCACHEPREFIX": _bytecode_folder() or ""}


def _bytecode_folder() -> str | None:
    """A Blender that may not write beside its own scripts compiles them at every start, which is half of the start."""
    try:
        (folder := cache_folder() / "bytecode").mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # the second, with no home folder
        return None
    return str(folder) if os.access(folder, os.W_OK) else None
