"""Fits second-order spherical harmonics to the light that surfaces facing 14 ways get at a probe."""

from itertools import product

import numpy as np

from ..arrays import Array, unit

FACINGS = unit(np.array([way for way in product((-1.0, 0.0, 1.0), repeat=3) if np.count_nonzero(way) % 2]))
DARK = 0.1  # of a probe's mean: a darker side counts no more than this one
GUESS_WEIGHT = 0.05  # of a probe's light against that measured on an object
ALL_WAYS = unit(np.array([way for way in product(range(-2, 3), repeat=3) if 2 in np.abs(way)], float))
FLOOR_QUANTILE = 0.1  # of the measured light: its floor, which is the light of the dark side
TOO_DARK = 0.6  # of that floor
FLOOR_WEIGHT, FLOOR_ROUNDS = 10.0, 3  # of each round, against the measured light


def basis(facings: Array) -> Array:
    """Returns the nine terms for (n, 3) unit vectors, without their usual constant factors."""
    x, y, z = facings.T
    return np.column_stack([np.ones_like(x), y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y])


def fitted(lights: Array) -> Array:
    """Returns (n, 9, 3) coefficients for (n, 14, 3) light.

    Errors on the dark side count more. A plain projection rings, and lights the dark side of a door from the other.
    """
    terms, shades = basis(FACINGS), np.sqrt(lights.mean(axis=2).clip(0))
    shades /= np.maximum(shades.mean(axis=1, keepdims=True), 1e-20)
    # Weights that followed the noise would darken the fit, so they know only which side is the bright one.
    sides = (shades @ np.linalg.pinv(terms[:, :4]).T @ terms[:, :4].T).clip(0) ** 2
    weighted = terms.T / (sides[:, None] + DARK)
    return _above_floor(weighted @ terms, weighted @ lights, np.quantile(lights, FLOOR_QUANTILE, axis=1), ALL_WAYS)


def refitted(guess: Array, normals: Array, lights: Array) -> Array:
    """Fits (9, 3) coefficients to the light on an object's faces. The guess holds for the ways that none of them face.

    A door has only two sides, so the fit gives each exactly its own light, however much they differ.
    """
    terms, share = basis(np.vstack([FACINGS, normals])), 1 / max(len(normals), 1)
    weighted = terms.T * np.repeat([GUESS_WEIGHT / len(FACINGS), share], [len(FACINGS), len(normals)])
    floor = np.quantile(lights, FLOOR_QUANTILE, axis=0) if len(lights) else np.zeros(3)
    right = weighted @ np.vstack([basis(FACINGS) @ guess, lights])
    return np.asarray(_above_floor((weighted @ terms)[None], right[None], floor[None], normals)[0])


def _above_floor(left: Array, right: Array, floors: Array, ways: Array) -> Array:
    """Solves n least-squares fits, and pulls each up to its (n, 3) floor in those `ways` where it falls far below.

    Under one strong light, nine terms swing below zero just past the shadow's edge. That shows as a black band.
    """
    terms, left, right = basis(ways), left[:, None], right.transpose(0, 2, 1)
    squares = (terms[:, :, None] * terms[:, None]).reshape(-1, 81)
    fit = free = np.linalg.solve(left, right[..., None])[..., 0]
    pulls, pull = np.zeros((len(floors), 1, len(ways))), left[..., :1, 0] * FLOOR_WEIGHT / max(len(ways), 1)
    for _ in range(FLOOR_ROUNDS):
        is_low = fit.sum(axis=1) @ terms.T < TOO_DARK * floors.sum(axis=1, keepdims=True)
        pulls += is_low[:, None] * pull  # on all colours alike, or hues would shift
        fit = np.linalg.solve(left + (pulls @ squares).reshape(-1, 1, 9, 9),
                              (right + floors[..., None] * (pulls @ terms))[..., None])[..., 0]
    before, after = (np.maximum(each @ terms.sum(axis=0), 1e-20) for each in (free, fit))
    return np.asarray(fit * np.minimum(before / after, 2)[..., None]).transpose(0, 2, 1)  # with as much light as before
