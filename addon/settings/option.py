"""How an option is declared, and how a value that someone typed becomes a checked one."""

import dataclasses
import difflib
import math
import re
from collections.abc import Iterable
from typing import Any, Literal, TypeVar

from ..errors import DrawlessError, UsageError

T = TypeVar("T")

# choices: several of `Option.choices`. texts: any number of strings. vector: `Option.size` numbers, or None.
Kind = Literal["switch", "integer", "number", "text", "texts", "choice", "choices", "vector"]


@dataclasses.dataclass(frozen=True)
class Option:
    """The one declaration behind a flag, a panel property, a settings file key and a row of the reference."""

    kind: Kind
    label: str
    help: str
    metavar: str = ""
    choices: dict[str, str] = dataclasses.field(default_factory=dict)  # value: when to use it
    minimum: float = -math.inf
    maximum: float = math.inf
    repeats: bool = False  # a vector that may be given several times; the numbers are then joined

    @property
    def size(self) -> int:
        return len(self.metavar.split())

    def read(self, value: object) -> object:
        """The value in the type that `Settings` holds. Raises ValueError, saying what was expected."""
        match self.kind:
            case "switch":
                return read_switch(value)
            case "integer" | "number":
                return self._number(value)
            case "text":
                return _text(value)
            case "texts":
                return tuple(_text(item) for item in _several(value))
            case "choice":
                return self._choice(value)
            case "choices":
                words = (word for item in _several(value) for word in _text(item).replace(",", " ").split())
                return tuple(dict.fromkeys(self._choice(word.lstrip(".")) for word in words))
            case "vector":
                return None if value is None else self._vector(value)

    def _number(self, value: object) -> float:
        if value is True:  # which Python takes for 1
            raise ValueError("expected a number")
        if self.kind == "integer" and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", str(value)):  # 20.000 is not 20
            raise ValueError("expected a whole number with no separators")
        number = read_number(value)
        if self.kind == "integer" and not number.is_integer():
            raise ValueError("expected a whole number")
        if number < self.minimum:
            raise ValueError(f"expected at least {self.minimum:.12g}")
        if number > self.maximum:
            raise ValueError(f"expected at most {self.maximum:.12g}")
        return int(number) if self.kind == "integer" else number

    def _choice(self, value: object) -> str:
        word = _text(value).strip().lower()
        if word not in self.choices:
            raise ValueError(f"expected one of {', '.join(self.choices)}")
        return word

    def _vector(self, value: object) -> tuple[float, ...]:
        numbers = read_numbers(value)
        if len(numbers) != self.size and not (self.repeats and numbers and len(numbers) % self.size == 0):
            raise ValueError(f"expected {self.size} numbers: {self.metavar}")
        return numbers


def declare(default: T, option: Option) -> T:
    """A field of `Settings`."""
    return dataclasses.field(default=default, metadata={"option": option})


def read_number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("expected a number") from None
    if not math.isfinite(number):
        raise ValueError("expected a finite number")
    return number


def read_numbers(value: object) -> tuple[float, ...]:
    """Numbers from a sequence, or from text such as "(1, 2, 3)"."""
    items = value.strip("()[] ").replace(",", " ").split() if isinstance(value, str) else _several(value)
    return tuple(read_number(item) for item in items)


def read_switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word in ("true", "yes", "on", "1", "1.0"):
        return True
    if word in ("false", "no", "off", "0", "0.0"):
        return False
    raise ValueError("expected true or false")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known name, or nothing."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def read_option(name: str, option: Option, value: object) -> Any:
    try:
        return option.read(value)
    except ValueError as error:
        raise UsageError(f"{name.replace('_', '-')} cannot be {value!r}: {error}.") from None


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("expected text")
    return value


def _several(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


def no_such_camera(name: str, known: Iterable[str]) -> DrawlessError:
    return DrawlessError(f"The scene has no camera or object {name!r}.{suggestion(name, known)}")
