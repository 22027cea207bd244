"""The one settings object that every interface fills in. Each section declares its options in its own module."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ..errors import UsageError
from .checking import Checking
from .culling import Culling
from .engines import ENGINES, Support
from .exporting import Exporting
from .lightmaps import Lightmaps
from .lods import Lods
from .materials import Materials
from .merging import Merging, Ordering
from .option import Option, read_option, suggestion
from .walking import Walking


@dataclasses.dataclass(frozen=True)
class Settings(Merging, Ordering, Materials, Lightmaps, Walking, Culling, Lods, Exporting, Checking):
    """Build one from what a user typed with `read_settings`."""


SECTIONS: dict[str, dict[str, Option]] = {
    section.__name__: {field.name: field.metadata["option"] for field in dataclasses.fields(section)}
    for section in Settings.__bases__
}
OPTIONS: dict[str, Option] = {name: option for section in SECTIONS.values() for name, option in section.items()}


def read_values(values: Mapping[str, object]) -> dict[str, Any]:
    """Checked values by option name. A name may have dashes, as its flag does."""
    checked = {}
    for typed_name, value in values.items():
        name = typed_name.replace("-", "_")
        if name not in OPTIONS:
            raise UsageError(f"There is no setting {typed_name!r}.{suggestion(name, OPTIONS)}")
        checked[name] = read_option(name, OPTIONS[name], value)
    return checked


def read_settings(*layers: Mapping[str, object]) -> Settings:
    """The defaults, overridden by each layer in turn."""
    values: dict[str, Any] = {}
    for layer in map(read_values, layers):
        if layer.get("camera"):
            values.pop("viewpoint", None)  # else a viewpoint from a weaker layer would outrank it
        values |= layer
    settings = Settings(**values)
    if settings.compress == "meshopt" and settings.target.support("meshopt") == Support.REFUSED:
        raise UsageError(f"{settings.target.title} cannot read a GLB that is compressed with meshopt. "
                         "Set compress to auto or none.")
    if settings.stream and (settings.target.support("streamed images") < Support.READ or "glb" not in settings.formats):
        raise UsageError("Only a GLB for three.js can stream its textures. Set engine to three, or turn stream off.")
    if settings.impostors and not (settings.target.draws_impostors and "glb" in settings.formats):
        able = " or ".join(name for name, engine in ENGINES.items() if engine.draws_impostors)
        raise UsageError(f"Impostors need a GLB and a script that draws them. Set engine to {able} and format to glb, "
                         "or turn impostors off.")
    if settings.impostors and not settings.lods:
        raise UsageError("An impostor is the last level of detail. Turn lods on, or turn impostors off.")
    if settings.remove_unseen and not settings.walks:
        raise UsageError("Remove Unseen needs a walk. Give walk-from or walk-start, or turn remove-unseen off.")
    return settings
