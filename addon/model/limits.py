"""Refuses a level whose instances would fill the memory, from counts that a reader takes before it expands them."""

from collections.abc import Sequence

from ..core.arrays import Array
from ..errors import DrawlessError
from .keeping import Item

# Expanded, an instance takes the memory of several triangles, even if it is empty.
TRIANGLES_PER_INSTANCE = 10
ALWAYS_ALLOWED_INSTANCES = 1_000_000


def check_counts(counts: Array, items: Sequence[Item], limit: int) -> None:
    """Raises DrawlessError if the level is too large. `counts` is (items, 2): instances and triangles."""
    instances, triangles = counts.sum(axis=0)
    most_instances = max(limit // TRIANGLES_PER_INSTANCE, ALWAYS_ALLOWED_INSTANCES)
    if triangles > limit:
        raise too_large(f"{triangles:,.0f} triangles", limit, items[int(counts[:, 1].argmax())].name)
    if instances > most_instances:
        raise too_large(f"about {instances:,.0f} instances", most_instances, items[int(counts[:, 0].argmax())].name)


def too_large(amount: str, limit: int, culprit: str) -> DrawlessError:
    return DrawlessError(
        f"With its instances made real the scene has {amount}, and the limit is {limit:,}. Look at {culprit!r}, "
        "or raise max-realized-triangles if the machine has the memory.")
