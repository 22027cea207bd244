"""Options for the files that are written."""

from dataclasses import dataclass
from typing import NamedTuple

from .merging import Merging, Ordering
from .option import Option, declare


class Engine(NamedTuple):
    format: str
    headroom: float  # the share of the vertex cap that is left for the vertices that its importer splits for tangents


ENGINES = {
    "none": Engine("fbx", 0.0),
    "unity": Engine("fbx", 0.1),
    "godot": Engine("glb", 0.0),
    "unreal": Engine("fbx", 0.1),
    "three": Engine("glb", 0.0),
}


@dataclass(frozen=True)
class Exporting:
    engine: str = declare("none", Option(
        "choice", "Engine",
        "Write the format that this engine reads best, and the script that keeps the optimization on import",
        choices={
            "none": "Plain files and no script",
            "unity": "FBX, an import script and a component that restores lightmaps",
            "godot": "GLB and an import script",
            "unreal": "FBX in centimetres",
            "three": "GLB and a module for three.js that binds lightmaps, layers and shadows"}))
    format: tuple[str, ...] = declare((), Option(
        "choices", "Formats", "The files to write. With none chosen, the engine's, or else FBX", choices={
            "fbx": "A binary FBX file, for Unity and Unreal",
            "obj": "OBJ and MTL files with one UV set and no animation, for tools that read nothing else",
            "glb": "A binary glTF file, for Godot, three.js and the web",
            "blend": "A .blend file with the result scene, to go on working in Blender"}))
    collision: str = declare("none", Option(
        "choice", "Collision", "Static colliders for all that stands still, apart from what is drawn", choices={
            "none": "Only the colliders that objects are named for",
            "mesh": "The still objects' own triangles, whole and each shape once, in a file that the engine's script "
                    "reads. Objects named -col merge"}))
    compress: str = declare("auto", Option(
        "choice", "Compress", "Make a GLB smaller. Points move by at most 1 mm, and UVs by an eighth of a texel",
        choices={
            "auto": "For three.js only",
            "none": "Plain glTF, with exact values",
            "meshopt": "Quantize, and compress with meshopt. Godot cannot read that"}))
    texture_size: int = declare(0, Option(
        "integer", "Texture Size", "Shrink the images in a GLB to at most this many pixels a side. 0 keeps their size",
        "PIXELS", minimum=0, maximum=65536))
    texture_format: str = declare("keep", Option("choice", "Texture Format", "How a GLB stores its images", choices={
        "keep": "As they are",
        "webp": "WebP, where that is smaller. Only colours lose detail; normal maps, other data and alpha do not"}))

    @property
    def recodes_images(self) -> bool:
        return bool(self.texture_size) or self.texture_format != "keep"

    @property
    def compresses(self) -> bool:
        return self.compress == "meshopt" or (self.compress == "auto" and self.engine == "three")

    @property
    def formats(self) -> tuple[str, ...]:
        return self.format or (ENGINES[self.engine].format,)

    @property
    def has_runtime(self) -> bool:
        """Whether the engine's script works while the game runs: it draws instances, and hides what is not seen."""
        return self.engine in ("three", "godot")

    @property
    def instances(self) -> bool:
        """Whether repeated shapes may be stored once."""
        assert isinstance(self, Merging) and isinstance(self, Ordering)
        return self.instancing == "always" or (
            self.instancing == "auto" and self.has_runtime and self.formats == ("glb",) and self.sort != "exact")

    @property
    def has_gpu_instances(self) -> bool:
        """Whether instances are an extension's table, and not a node each."""
        return self.engine == "three" and self.formats == ("glb",)

    @property
    def vertex_cap(self) -> int:
        """The most vertices in a batch as it is written."""
        assert isinstance(self, Merging)
        return max(3, self.max_vertices - int(self.max_vertices * ENGINES[self.engine].headroom))
