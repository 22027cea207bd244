"""Finds the data-blocks that a pose depends on, so that an action is not sampled while another disturbs it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import bpy

from ..scene.relations import SHAPING_TYPES
from .poses import follows_plainly


class Dependence:
    """Counts all that a data-block points at as its input, which errs on the safe side."""

    def __init__(self) -> None:
        self._used: dict[Any, list[Any]] = defaultdict(list)
        for block, users in bpy.data.user_map(key_types=SHAPING_TYPES, value_types=SHAPING_TYPES).items():
            for user in users:
                if not (user.override_library and user.override_library.reference == block):
                    self._used[user].append(block)

    def inputs(self, block: Any, stops_at: Callable[[Any], object] = lambda _: False) -> set[Any]:
        """Returns a block's direct and indirect inputs. A pose is in the parent's space, so a plain child has none."""
        is_plain = block.id_type != "OBJECT" or (follows_plainly(block) and not block.pose)
        if is_plain and not (block.animation_data and block.animation_data.drivers):
            return set()
        found, pending = {block}, [block]
        while pending:
            new = set(self._used[pending.pop()]) - found
            found |= new
            pending += (each for each in new if not stops_at(each))
        return found - {block}
