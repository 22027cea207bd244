"""A few morphs whose weights replay a mesh's motion: its principal components.

After Alexa and Müller, "Representing Animations by Principal Components", 2000.
"""

import numpy as np

from ..arrays import Array

MOST_MORPHS = 48
TOLERANCE = 0.01  # of the furthest that any point moves along an axis


def fit_weights(offsets: Array) -> Array | None:
    """(frames, morphs) weights for (frames, n) offsets, or None if the motion needs too many morphs.

    Some importers clamp weights. So each runs from 0 to 1, and a first morph at full weight makes up for that.
    """
    allowed, rest = TOLERANCE * abs(offsets).max(), offsets - offsets.mean(axis=0, dtype=float)
    weights = [np.ones(len(offsets))]
    for component in np.linalg.eigh(rest @ rest.T)[1].T[::-1][:MOST_MORPHS]:
        if abs(rest).max() <= allowed:
            return np.stack(weights, axis=1)
        rest -= np.outer(component, component @ rest)
        weights.append((component - component.min()) / np.ptp(component))
    return None


def fit_morphs(weights: Array, offsets: Array) -> Array:
    """(morphs, n, 3) offsets that these weights bring nearest to the (frames, n) ones."""
    return (np.linalg.pinv(weights).astype(np.float32) @ offsets).reshape(weights.shape[1], -1, 3)
