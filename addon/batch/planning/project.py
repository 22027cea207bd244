"""drawless.toml: a project's settings, with overrides by path pattern."""

import dataclasses
import fnmatch
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from ...errors import UsageError
from ...settings import OPTIONS, read_values
from ...settings.option import suggestion
from .inputs import comparable
from .records import relative

FILE_NAME = "drawless.toml"
_OVERRIDES = "overrides"
_FLAGS_ONLY = ("output", "jobs", "timeout", "force", "scheduler")


@dataclasses.dataclass(frozen=True)
class Project:
    path: Path
    values: dict[str, Any]
    overrides: dict[str, dict[str, Any]]

    def layers(self, source: Path) -> list[dict[str, Any]]:
        """The settings for one scene, weakest first."""
        name = relative(source.parent.resolve() / source.name, self.path.parent)
        return [self.values, *(values for pattern, values in self.overrides.items() if _matches(name, pattern))]


def find_project(source: Path) -> Path | None:
    """The nearest settings file in or above the scene's folder, else the one in the current folder."""
    candidates = (folder / name for folder in (*source.parents, Path.cwd()) for name in (FILE_NAME, f"{FILE_NAME}.txt"))
    found = next(filter(os.path.isfile, candidates), None)
    if found and found.name != FILE_NAME:
        raise UsageError(f"Rename {found} to {FILE_NAME}. Notepad adds .txt to a name, and Explorer may hide that.")
    return found


def read_project(path: Path) -> Project:
    try:
        text = path.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text, parse_float=str)  # as typed, so that 20.000 can be told from 20.0
        overrides = values.pop(_OVERRIDES, {})
        if not isinstance(overrides, dict) or not all(isinstance(table, dict) for table in overrides.values()):
            raise UsageError(f'Start each override with a line such as [{_OVERRIDES}."mobile/*"].')
        return Project(path, _read_table(values), {key: _read_table(table) for key, table in overrides.items()})
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}{_quoted_line(text, error)}.") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _quoted_line(text: str, error: Exception) -> str:
    """Quoting shows what an editor hides, such as a no-break space from a web page."""
    place = re.search(r"at line (\d+)", str(error))
    lines = text.split("\n")
    return f" in {lines[int(place[1]) - 1]!r}" if place else ""


def _read_table(table: dict[str, Any]) -> dict[str, Any]:
    for key, value in table.items():
        if key in _FLAGS_ONLY:
            raise UsageError(f"{key} is not a setting of a scene. Give it on the command line as --{key}.")
        if key.replace("-", "_") not in OPTIONS and isinstance(value, dict):
            raise UsageError(
                f"There is no section [{key}].{suggestion(key, [_OVERRIDES])} Settings stand at the top of the file, "
                f'or under a quoted pattern such as [{_OVERRIDES}."mobile/*.blend"].')
    return read_values(table)


def _matches(name: str, pattern: str) -> bool:
    """As in .gitignore: a folder stands for all in it, and a pattern with no slash matches at any depth."""
    pattern = comparable(pattern).replace("\\", "/").rstrip("/")
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    return _starts_with(comparable(name).split("/"), parts if "/" in pattern else ["**", *parts])


def _starts_with(names: list[str], parts: list[str]) -> bool:
    if not parts or not names:
        return not parts
    if parts[0] == "**":
        return _starts_with(names, parts[1:]) or _starts_with(names[1:], parts)
    fits = names[0] == parts[0] or fnmatch.fnmatchcase(names[0], parts[0])
    return fits and _starts_with(names[1:], parts[1:])
