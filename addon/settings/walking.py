"""Options for levels that are walked."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from ..errors import DrawlessError
from .option import Option, declare, suggestion

USUAL_START = re.compile(r"PlayerStart(\.\d{3,})*")


@dataclass(frozen=True)
class Walking:
    walk_from: tuple[str, ...] = declare((), Option(
        "texts", "Player Start",
        "Find where a player can walk from the floor below this object, and draw only what can be seen from there. "
        "Several starts add up", "OBJECT"))
    walk_start: tuple[float, ...] | None = declare(None, Option(
        "vector", "Start Point", "Walk from the floor below this point", "X Y Z", repeats=True))
    find_start: bool = declare(False, Option(
        "switch", "Find Start", "With no other start, walk from the object named PlayerStart, if the level has one"))
    walk_height: float = declare(1.8, Option(
        "number", "Height", "How tall the player stands. Crouching halves it", "METRES", minimum=0.1, maximum=100))
    walk_radius: float = declare(0.3, Option(
        "number", "Radius", "How near the player comes to a wall", "METRES", minimum=0.02, maximum=20))
    walk_step: float = declare(0.6, Option(
        "number", "Step", "The highest step that the player takes without a jump", "METRES", minimum=0, maximum=100))
    walk_jump: float = declare(1.0, Option(
        "number", "Jump", "How high the player jumps", "METRES", minimum=0, maximum=100))
    walk_slope: float = declare(50.0, Option(
        "number", "Slope", "The steepest ground that the player climbs", "DEGREES", minimum=0, maximum=89))
    remove_unseen: bool = declare(False, Option(
        "switch", "Remove Unseen",
        "Delete what no eye on the walk sees. A camera that leaves the walk then sees the holes"))

    @property
    def walks(self) -> bool:
        return bool(self.walk_from or self.walk_start)

    def with_found_start(self, names: Iterable[str]) -> Self:
        """Carries out `find_start`, given the names of the level's objects."""
        if not self.find_start:
            return self
        return replace(self, walk_from=tuple(sorted(set(filter(USUAL_START.fullmatch, names)))))


def no_such_start(name: str, known: Iterable[str]) -> DrawlessError:
    return DrawlessError(f"The scene has no object {name!r} to walk from.{suggestion(name, known)}")
