"""Options for the files that are written."""

from dataclasses import dataclass

from .engines import ENGINES, Engine, Support
from .merging import Merging, Ordering
from .option import Option, declare


@dataclass(frozen=True)
class Exporting:
    engine: str = declare("none", Option(
        "choice", "Engine",
        "Write the format that this engine reads best, and the script that keeps the optimization on import",
        choices={name: engine.description for name, engine in ENGINES.items()}))
    format: tuple[str, ...] = declare((), Option(
        "choices", "Formats", "The files to write. With none chosen, the engine's, or else FBX", choices={
            "fbx": "A binary FBX file, for Unity and Unreal",
            "obj": "OBJ and MTL files with one UV set and no animation, for tools that read nothing else",
            "glb": "A binary glTF file, for Godot, three.js and the web",
            "blend": "A .blend file with the result scene, to go on working in Blender"}))
    collision: str = declare("none", Option(
        "choice", "Collision", "Colliders for the level, apart from what is drawn", choices={
            "none": "Only the colliders that objects are named for",
            "mesh": "Each object's own triangles or its stand-in's, for the engine's script. Those of doors follow "
                    "them. Set drawless_collide to false on what is not solid"}))
    compress: str = declare("auto", Option(
        "choice", "Compress", "Make a GLB smaller. Points move by at most 1 mm, and UVs by an eighth of a texel",
        choices={
            "auto": "For three.js only",
            "none": "Plain glTF, with exact values",
            "meshopt": "Quantize, and compress with meshopt. Godot cannot read that"}))
    texture_size: int = declare(0, Option(
        "integer", "Texture Size", "Shrink the images to at most this many pixels a side. 0 keeps their size",
        "PIXELS", minimum=0, maximum=65536))
    texture_format: str = declare("keep", Option("choice", "Texture Format", "How a GLB stores its images", choices={
        "keep": "As they are",
        "webp": "WebP, where that is smaller. Only colours lose detail; normal maps, other data and alpha do not",
        "ktx2": "Basis Universal, which stays compressed on the GPU, in a quarter of the memory. It loses detail"}))
    fit_textures: bool = declare(False, Option(
        "switch", "Fit Textures",
        "Choose each image's size and quality so that the budgets for texture memory and download hold with the least "
        "visible error. With no budget, drop only what no eye can see"))
    stream: bool = declare(False, Option(
        "switch", "Stream Textures",
        "For three.js: the GLB holds small images, and the script fetches the full ones, those near the camera first"))
    cache: bool = declare(True, Option(
        "switch", "Reuse Results",
        "Keep bakes, images, visible sets, LODs and impostors between runs, and make again only what has changed. "
        "The files are the same either way"))

    @property
    def target(self) -> Engine:
        """What the chosen engine can do."""
        return ENGINES[self.engine]

    @property
    def recodes_images(self) -> bool:
        return bool(self.texture_size) or self.texture_format != "keep" or self.fit_textures or self.stream

    @property
    def compresses(self) -> bool:
        return self.compress == "meshopt" or (
            self.compress == "auto" and self.target.support("meshopt") == Support.DEFAULT)

    @property
    def formats(self) -> tuple[str, ...]:
        return self.format or (self.target.format,)

    @property
    def instances(self) -> bool:
        """Whether repeated shapes may be stored once."""
        assert isinstance(self, Merging) and isinstance(self, Ordering)
        return self.instancing == "always" or (
            self.instancing == "auto" and self.target.instances != "nodes" and self.formats == ("glb",)
            and self.sort != "exact")

    @property
    def has_gpu_instances(self) -> bool:
        """Whether instances are written as a table of EXT_mesh_gpu_instancing, and not as a node each."""
        return self.target.instances == "gpu" and self.formats == ("glb",)

    @property
    def vertex_cap(self) -> int:
        """The most vertices in a batch as it is written."""
        assert isinstance(self, Merging)
        return max(3, self.max_vertices - int(self.max_vertices * self.target.vertex_headroom))
