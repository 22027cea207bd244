"""Errors that name a place in a glTF file's JSON."""

from typing import Any

from ...errors import DrawlessError
from .document import Json


def fault(content: Json, holder: Any, key: str | int | None, problem: str) -> DrawlessError:
    """About a member of an object or list, or about all of it. Its path is searched for, so checks track none."""
    pending: list[tuple[str, Any]] = [("", content)]
    for path, value in pending:
        if value is holder:
            return DrawlessError(f"{(path + _step(key)).lstrip('.')} {problem}.")
        pending += [(path + _step(name), inner) for name, inner in members(value) if isinstance(inner, dict | list)]
    raise ValueError("The holder is no part of the content.")


def members(holder: Any) -> Any:
    return holder.items() if type(holder) is dict else enumerate(holder)


def _step(key: str | int | None) -> str:
    return "" if key is None else f"[{key}]" if isinstance(key, int) else f".{key}"
