"""Options for levels of detail."""

from dataclasses import dataclass

from .exporting import Exporting
from .option import Option, declare


@dataclass(frozen=True)
class Lods:
    lods: bool = declare(False, Option(
        "switch", "LODs",
        "Add simpler versions of meshes, which are drawn at a distance. A GLB holds them for the engine's script, and "
        "an FBX for Unity or Unreal as LOD groups"))
    lod_error: float = declare(1.0, Option(
        "number", "Error", "How far a simpler version may differ from the full mesh on the screen", "PIXELS",
        minimum=0.01, maximum=100))
    impostors: bool = declare(False, Option(
        "switch", "Impostors",
        "With LODs, draw distant instances, such as trees, as pictures that the engine lights. Needs a GLB for an "
        "engine whose script draws them"))

    def holds_lods(self, extension: str) -> bool:
        """Whether the file of this format gets LODs. Most programs would show all levels of an FBX at once."""
        assert isinstance(self, Exporting)
        return self.lods and extension in self.target.lod_formats
