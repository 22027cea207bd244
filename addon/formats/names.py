"""Makes names unique, for the formats and tables that identify things by name."""

from collections.abc import Iterable


def distinct_names(names: Iterable[str]) -> list[str]:
    """Returns the names, with a number added to each that repeats an earlier one."""
    uses: dict[str, int] = {}
    for name in names:
        distinct = name
        while distinct in uses:
            uses[name] += 1
            distinct = f"{name}_{uses[name]}"
        uses[distinct] = 1
    return list(uses)
