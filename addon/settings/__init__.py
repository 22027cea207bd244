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
from .presets import PRESETS, USUAL_ENGINE, Presets
from .walking import Walking


@dataclasses.dataclass(frozen=True)
class Settings(Presets, Merging, Ordering, Materials, Lightmaps, Walking, Culling, Lods, Exporting, Checking):
    """Build one from what a user typed with `read_settings`."""

    by_preset: tuple[str, ...] = ()  # the options that the preset set. Missing such a budget is only a warning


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
            labelled = [known for known, option in OPTIONS.items() if option.label.lower().replace(" ", "_") == name]
            meant = labelled[0] if len(labelled) == 1 else name  # the panel calls `preset` Device
            raise UsageError(f"There is no setting {typed_name!r}.{suggestion(meant, OPTIONS)}")
        checked[name] = read_option(name, OPTIONS[name], value)
    return checked


def read_settings(*layers: Mapping[str, object]) -> Settings:
    """The defaults, overridden by the preset, and that by each layer in turn."""
    values: dict[str, Any] = {}
    for layer in map(read_values, layers):
        if layer.get("camera"):
            values.pop("viewpoint", None)  # else a viewpoint from a weaker layer would outrank it
        values |= layer
    settings = with_preset(values)
    for name in values:
        if refusal := _refusal(settings, name):
            raise UsageError(refusal)
    return dataclasses.replace(settings, find_start=False) if settings.walks else settings


def with_preset(values: Mapping[str, Any]) -> Settings:
    """Returns these checked values, with each of their preset's that they leave open and that the engine can use."""
    offered = PRESETS[values.get("preset", "none")].values
    settings = Settings(**values)
    if offered and not settings.format:
        offered = {"engine": USUAL_ENGINE} | offered
    for name, value in offered.items():
        tried = dataclasses.replace(settings, **{name: value}, by_preset=(*settings.by_preset, name))
        if name not in values and not _refusal(tried, name) and _is_of_use(tried, name):
            settings = tried
    return settings


def _refusal(settings: Settings, name: str) -> str:
    """Says why an option cannot go with the others, or returns an empty string."""
    engine, has_glb = settings.target, "glb" in settings.formats
    match name:
        case "compress" if settings.compress == "meshopt" and engine.support("meshopt") == Support.REFUSED:
            return f"{engine.title} cannot read a GLB that is compressed with meshopt. Set compress to auto or none."
        case "stream" if settings.stream and not (engine.support("streamed images") >= Support.READ and has_glb):
            return "Only a GLB for three.js can stream its textures. Set engine to three, or turn stream off."
        case "impostors" if settings.impostors and not (engine.draws_impostors and has_glb):
            able = " or ".join(key for key, each in ENGINES.items() if each.draws_impostors)
            return (f"Impostors need a GLB and a script that draws them. Set engine to {able} and format to glb, "
                    "or turn impostors off.")
        case "impostors" if settings.impostors and not settings.lods:
            return "An impostor is the last level of detail. Turn lods on, or turn impostors off."
        case "remove_unseen" if settings.remove_unseen and not settings.walks:
            return "Remove Unseen needs a walk. Give walk-from or walk-start, or turn remove-unseen off."
    return ""


def _is_of_use(settings: Settings, name: str) -> bool:
    """Whether the engine is known to gain by a preset's option. A user may ask for more, on their own knowledge."""
    engine, is_glb = settings.target, settings.formats[0] == "glb"
    return {"find_start": engine.has_runtime and is_glb,
            "lods": engine.switches_lods and any(map(settings.holds_lods, settings.formats)),
            "lod_error": settings.lods,
            "compress": is_glb and engine.support("meshopt") == Support.READ,
            "texture_format": is_glb and engine.support("webp") >= Support.READ,
            "max_download": is_glb and engine.support("webp") >= Support.READ,  # else an importer decides what ships
            }.get(name, True)
