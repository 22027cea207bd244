"""Reads one property of all the items of a Blender collection at once."""

from typing import Any

import numpy as np

from ..core.arrays import Array


def read_array(items: Any, name: str, dtype: type, width: int = 1) -> Array:
    values: Array = np.empty(len(items) * width, dtype)
    if len(values):
        items.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values
