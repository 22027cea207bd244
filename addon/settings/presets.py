"""Presets that fit a level to a device. To add one, add a row to `PRESETS`.

A preset is the weakest of all settings. It sets only what the engine and the formats can do, and its budgets are aims:
the textures are fitted to them, and a level that still misses one is written, with a warning.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .option import Option, declare

USUAL_ENGINE = "three"  # when neither an engine nor a format is given: only the web needs no project around a level


class Preset(NamedTuple):
    description: str
    values: dict[str, Any]


# In order: an option may need one before it.
_EVERY_DEVICE = {"find_start": True, "lods": True, "impostors": True, "compress": "meshopt", "texture_format": "webp",
                 "fit_textures": True, "stream": True}

PRESETS = {
    "none": Preset("Only the options that are given", {}),
    "phone": Preset("Phones and tablets: under 8 MB to download, and 100 MB on the GPU", _EVERY_DEVICE | {
        "lod_error": 2.0, "texture_size": 2048, "max_download": 7.5, "max_texture_memory": 95.0,
        "max_view_draws": 150, "max_view_triangles": 500_000}),
    "headset": Preset("Standalone headsets: 25 MB to download, and 256 MB of textures", _EVERY_DEVICE | {
        "texture_size": 2048, "max_download": 25.0, "max_texture_memory": 256.0,
        "max_view_draws": 100, "max_view_triangles": 375_000}),
    "desktop": Preset("Laptops and desktops: 50 MB to download, and 512 MB of textures", _EVERY_DEVICE | {
        "texture_size": 4096, "max_download": 50.0, "max_texture_memory": 512.0,
        "max_view_draws": 1000, "max_view_triangles": 3_000_000}),
}


@dataclass(frozen=True)
class Presets:
    preset: str = declare("none", Option(
        "choice", "Device",
        "Fit the level to a device, with all that the engine can use of a walk, LODs, impostors and fitted textures. "
        "With no engine and no format, it is for three.js. Options that you set win over it",
        choices={name: preset.description for name, preset in PRESETS.items()}))
