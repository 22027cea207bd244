"""What each engine can do. To add an engine, add a record here and a folder of scripts to engines/.

Code asks the record and never the name. No field has a default, so a new engine has to answer every question.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

# "light curve" is the small WebP encoding of baked light, which core/texture/light_curve.py defines.
Codec = Literal["meshopt", "webp", "ktx2", "streamed images", "gpu instancing", "light curve"]
# Godot's way is a suffix such as `-colonly`, and Unreal's is a hull such as `UCX_Wall`.
ColliderNaming = Literal["suffix", "hull"]


class Support(IntEnum):
    """How well an engine reads a codec."""

    REFUSED = 0  # it fails on such a file
    UNKNOWN = 1  # it depends on the importer that the user has
    READ = 2  # Drawless may advise it
    DEFAULT = 3  # Drawless uses it unasked


class DrawCost(NamedTuple):
    """What one more draw call must save to be worth making, for each of the three ways to spend one."""

    instancing: int  # bytes of vertices and indices
    dividing: int  # triangles in the mean view, when a batch is split for frustum culling
    rooms: int  # triangles in the mean view, when a batch is split into rooms


class TextureImport(NamedTuple):
    """What an engine makes of an image with its default settings."""

    compresses: bool = False  # into a block format of the GPU; else it holds plain texels
    longest_side: int | None = None  # to which it shrinks a larger one
    rounds_sizes: bool = False  # to powers of two
    needs_transcoder: bool = False  # beside the level, to read KTX2
    darkens_ktx2: bool = False  # if that is marked as sRGB: it makes the colours linear, and its shaders do so again


@dataclass(frozen=True, kw_only=True)
class Engine:
    title: str  # for messages
    description: str
    format: str  # the one that it reads best
    codecs: Mapping[Codec, Support]

    # How it draws.
    hides: Literal["nothing", "objects", "parts"]  # the smallest thing that its script hides by the visible sets
    instances: Literal["nodes", "multimeshes", "gpu"]  # nodes share a mesh, but each takes its own draw calls
    lod_formats: tuple[str, ...]  # the formats in which it gets LODs
    switches_lods: bool
    draws_impostors: bool
    culls_spheres: bool | None  # whether it culls a mesh by its sphere and not its box; None if the format decides
    sun_cascades: tuple[float, ...]  # where each of a sun's shadow maps ends, if it fits them to the view by itself
    lamp_limit: int | None  # the most point lamps, and the most spots, that light one mesh
    mipmaps_lightmaps: bool  # if so, each chart of a bake needs padding
    draw_cost: DrawCost

    # How it imports.
    textures: TextureImport
    vertex_headroom: float  # the share of the vertex cap that is left for vertices that it splits for tangents
    collider_names: tuple[ColliderNaming, ...] | None  # those that it makes colliders of; None if the format decides
    builds_colliders: bool  # its script makes them of `<name>.collision.json`
    embeds_side_files: bool  # its script reads them from the GLB, which is then the one file to ship
    unitless_lights: bool  # it takes glTF's lux for a plain factor, which makes a sun 683 times too bright
    native_fbx: bool  # it wants centimetres, Z up and smoothing groups
    renames_nodes: bool  # so that its script needs the true names in the extras
    adjusts_lights: bool  # its script changes the lights of Blender's exporter, and must be told of any others
    godot_import_script: str | None  # to name in a `.import` file beside the model
    project_folders: tuple[str, str] | None  # the two that mark a project; the first may hold each script only once

    @property
    def has_runtime(self) -> bool:
        """Whether its script works while the game runs, to hide what cannot be seen."""
        return self.hides != "nothing"

    def support(self, codec: Codec) -> Support:
        return self.codecs.get(codec, Support.UNKNOWN)


ENGINES = {
    "none": Engine(
        title="The engine", description="Plain files and no script", format="fbx",
        codecs={"meshopt": Support.READ, "webp": Support.READ, "ktx2": Support.READ, "light curve": Support.READ},
        hides="nothing", instances="nodes", lod_formats=("glb",), switches_lods=False, culls_spheres=None,
        sun_cascades=(), lamp_limit=8, mipmaps_lightmaps=True, draw_cost=DrawCost(8192, 200, 2000),
        draws_impostors=False, textures=TextureImport(),
        vertex_headroom=0.0, collider_names=None, builds_colliders=False, embeds_side_files=False,
        unitless_lights=False, native_fbx=False,
        renames_nodes=False, adjusts_lights=False, godot_import_script=None, project_folders=None),
    "unity": Engine(
        title="Unity", description="FBX, an import script and a component that restores lightmaps", format="fbx",
        codecs={"light curve": Support.REFUSED},
        hides="nothing", instances="nodes", lod_formats=("glb", "fbx"), switches_lods=True, culls_spheres=False,
        sun_cascades=(), lamp_limit=8, mipmaps_lightmaps=True, draw_cost=DrawCost(8192, 200, 2000),
        draws_impostors=False, textures=TextureImport(compresses=True, longest_side=2048, rounds_sizes=True),
        vertex_headroom=0.1, collider_names=(), builds_colliders=True, embeds_side_files=False,
        unitless_lights=False, native_fbx=False,
        renames_nodes=False, adjusts_lights=False, godot_import_script=None,
        project_folders=("Assets", "ProjectSettings")),
    "godot": Engine(
        title="Godot", description="GLB and an import script", format="glb",
        codecs={"meshopt": Support.REFUSED, "webp": Support.READ, "ktx2": Support.READ,
                "gpu instancing": Support.REFUSED, "light curve": Support.REFUSED},
        hides="objects", instances="multimeshes", lod_formats=("glb",), switches_lods=True, culls_spheres=False,
        sun_cascades=(10, 20, 50, 100), lamp_limit=8, mipmaps_lightmaps=True, draw_cost=DrawCost(8192, 200, 1000),
        draws_impostors=True, textures=TextureImport(compresses=True, darkens_ktx2=True),
        vertex_headroom=0.0, collider_names=("suffix",), builds_colliders=True, embeds_side_files=False,
        unitless_lights=True, native_fbx=False,
        renames_nodes=True, adjusts_lights=True, godot_import_script="drawless_import.gd", project_folders=None),
    "unreal": Engine(
        title="Unreal", description="FBX in centimetres", format="fbx",
        codecs={"light curve": Support.REFUSED},
        hides="nothing", instances="nodes", lod_formats=("glb", "fbx"), switches_lods=True, culls_spheres=False,
        sun_cascades=(), lamp_limit=8, mipmaps_lightmaps=True, draw_cost=DrawCost(8192, 200, 2000),
        draws_impostors=False, textures=TextureImport(compresses=True),
        vertex_headroom=0.1, collider_names=("hull",), builds_colliders=False, embeds_side_files=False,
        unitless_lights=False, native_fbx=True,
        renames_nodes=False, adjusts_lights=False, godot_import_script=None, project_folders=None),
    "three": Engine(
        title="three.js", description="GLB and a module for three.js that binds lightmaps, layers and shadows",
        format="glb", codecs={"meshopt": Support.DEFAULT, "webp": Support.READ, "ktx2": Support.READ,
                              "streamed images": Support.READ, "light curve": Support.DEFAULT},
        hides="parts", instances="gpu", lod_formats=("glb",), switches_lods=True, culls_spheres=True,
        sun_cascades=(), lamp_limit=None, mipmaps_lightmaps=False, draw_cost=DrawCost(8192, 200, 2000),
        draws_impostors=True, textures=TextureImport(needs_transcoder=True),
        vertex_headroom=0.0, collider_names=(), builds_colliders=True, embeds_side_files=True,
        unitless_lights=True, native_fbx=False,
        renames_nodes=False, adjusts_lights=False, godot_import_script=None, project_folders=None),
}
