"""Options for combining materials."""

from dataclasses import dataclass

from .option import Option, declare


@dataclass(frozen=True)
class Materials:
    materials: str = declare("copies", Option(
        "choice", "Materials", "Combine these materials into one, since each costs a draw call", choices={
            "copies": "Wood and Wood.001, if their content is equal. Safe when the engine assigns materials by name",
            "equal": "All with equal content. Use it when nothing depends on their names",
            "atlas": "Different ones too, through a palette and texture atlases. Use it for the fewest draw calls"}))
    atlas_size: int = declare(4096, Option(
        "integer", "Atlas Size",
        "The longest side of a texture atlas, rounded down to a power of two. Lower it for older phones",
        "PIXELS", minimum=64, maximum=16384))
    atlas_padding: int = declare(16, Option(
        "integer", "Atlas Padding",
        "The border around each texture in an atlas, rounded up to a power of two. Doubling it keeps one more "
        "mipmap level free of bleeding", "PIXELS", minimum=4, maximum=256))
