"""Arithmetic on (3, n) arrays of vectors, since whole rows are the fastest to work on."""

import numpy as np

from ..arrays import Array

TINY = np.float32(1e-30)


def inner(a: Array, b: Array) -> Array:
    products: Array = np.einsum("ij,ij->j", a, b)
    return products


def cross(a: Array, b: Array) -> Array:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def length(vectors: Array) -> Array:
    lengths: Array = np.sqrt(inner(vectors, vectors))
    return lengths


def normalized(vectors: Array) -> Array:
    result: Array = vectors / (length(vectors) + TINY)
    return result
