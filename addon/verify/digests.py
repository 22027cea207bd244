"""Hashes properties and materials to numbers, so that each triangle can carry its own."""

import hashlib
import json

from ..model.keys import LIGHTMAP, SHADOWS_ONLY, RenderKey, as_json


def digest(value: object) -> int:
    """Returns a 56-bit hash of anything that JSON can hold. It is never 0, which stands for unknown."""
    text = json.dumps(value, sort_keys=True, default=repr).encode()
    return int.from_bytes(hashlib.sha256(text).digest()[:7], "big") + 1


def key_digest(key: RenderKey) -> int:
    """Returns a hash of a render key's properties, without those that Drawless sets."""
    return digest({name: _typed(as_json(value)) for name, value in key.properties.items()
                   if name not in (LIGHTMAP, SHADOWS_ONLY)})


def _typed(value: object) -> object:
    """Turns single values into text, since 1, 1.0, "1" and true are one value to the render key."""
    if isinstance(value, dict):
        return {name: _typed(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    return str(int(value) if isinstance(value, bool) else value).strip().removesuffix(".0")
