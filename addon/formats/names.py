"""Names for formats and tables that go by them."""

from collections.abc import Iterable


def distinct_names(names: Iterable[str]) -> list[str]:
    """Each that repeats an earlier one gets a number."""
    uses: dict[str, int] = {}
    for name in names:
        distinct = name
        while distinct in uses:
            uses[name] += 1
            distinct = f"{name}_{uses[name]}"
        uses[distinct] = 1
    return list(uses)
