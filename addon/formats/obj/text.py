"""Formats lines of numbers in bulk. A field is an (n, width) array of characters in which zero bytes are gaps."""

import numpy as np

from ...core.arrays import Array

GROUP = 10_000
DIGITS = (np.arange(GROUP)[:, None] // np.array([1000, 100, 10, 1]) % 10 + ord("0")).astype(np.uint8)


def whole(numbers: Array, width: int = 0) -> Array:
    """Returns the field of non-negative integers. With `width`, they are padded with zeros."""
    size = width or len(str(int(numbers.max(initial=0))))
    groups = [DIGITS.take(numbers // GROUP**power % GROUP, axis=0) for power in reversed(range(-(-size // 4)))]
    field = np.concatenate(groups, axis=1)[:, -size:]
    if not width:
        for column in range(size - 1):
            field[:, column] *= numbers >= 10 ** (size - 1 - column)
    return field


def decimal(numbers: Array, places: int) -> Array:
    scaled = np.rint(numbers.astype(np.float64).clip(-1e12, 1e12) * 10**places).astype(np.int64)
    units, fraction = np.divmod(np.abs(scaled), 10**places)
    return joined(((scaled < 0) * np.uint8(ord("-")))[:, None], whole(units), b".", whole(fraction, places))


def joined(*fields: Array | bytes) -> Array:
    count = next(len(field) for field in fields if not isinstance(field, bytes))
    return np.concatenate([np.broadcast_to(np.frombuffer(field, np.uint8), (count, len(field)))
                           if isinstance(field, bytes) else field for field in fields], axis=1)


def lines(keyword: bytes, *fields: Array) -> bytes:
    characters = joined(keyword, *(piece for field in fields for piece in (b" ", field)), b"\n")
    return characters.tobytes().replace(b"\0", b"")
