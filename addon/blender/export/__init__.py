"""Writes a level that was read from Blender. To add a format, add it here and to the `format` option."""

from collections.abc import Generator
from functools import partial

from ...engines import unseen_helpers, write_companions
from ...formats.colliders import write_colliders
from ...formats.fbx import write_fbx
from ...formats.gltf import write_glb
from ...formats.lightmap_table import write_lightmap_table
from ...formats.obj import write_obj
from ...formats.stream_losses import stream_losses
from ...formats.visibility import write_visibility
from ...model.engine_names import GODOT_UNSEEN, UNREAL_HULL
from ...model.kept_meshes import without_hidden
from ...model.progress import Progress
from ...outputs import Outputs
from ...settings import Settings
from ..materials.lightmap_images import lightmap_files
from ..scene.level import SceneLevel
from .blend import write_blend
from .fbx import metres_per_unit, translate_for_fbx
from .gltf import translate_for_gltf
from .image_codec import BlenderImageCodec
from .mtl import translate_for_mtl
from .textures import TextureFiles


def writing(read: SceneLevel, settings: Settings, outputs: Outputs) -> Generator[Progress, None, SceneLevel]:
    """Returns the level with the warnings that writing gave."""
    yield 0.0, "Writing"
    textures = TextureFiles(read.level, outputs)
    outputs.protect(lightmap_files(settings.lightmaps))
    write_lightmap_table(read.level, partial(textures.copy_lightmap, engine=settings.engine), settings, outputs)
    write_colliders(read.level, settings, outputs, metres_per_unit(read.scene))
    write_visibility(read.level, settings, outputs)
    read = read.warned(*(yield from writing_models(read, settings, textures, outputs)))
    losses = [warning for extension in settings.formats for warning in stream_losses(read.level.sources, extension)]
    return read.warned(*losses, *write_companions(settings, outputs))


def writing_models(read: SceneLevel, settings: Settings, textures: TextureFiles,
                   outputs: Outputs) -> Generator[Progress, None, list[str]]:
    """Returns warnings."""
    level, warnings = read.level, []
    for done, extension in enumerate(settings.formats):
        yield done / len(settings.formats), f"Writing the .{extension} file"
        if settings.recodes_images and extension != "glb":
            warnings.append(f"The textures of the .{extension} file keep their size and format: only a GLB's change.")
        if settings.lods and not settings.holds_lods(extension):
            warnings.append(f"The .{extension} file has no LODs: only a GLB holds them, or an FBX for Unity or Unreal.")
        match extension:
            case "glb":
                warnings += write_glb(without_hidden(level, unseen_helpers(settings, [GODOT_UNSEEN])),
                                      partial(translate_for_gltf, read.materials, settings), settings, outputs,
                                      BlenderImageCodec())
            case "fbx":
                warnings += write_fbx(without_hidden(level, unseen_helpers(settings, [GODOT_UNSEEN, UNREAL_HULL])),
                                      partial(translate_for_fbx, read.materials, settings, textures), settings, outputs)
            case "obj":
                write_obj(level, partial(translate_for_mtl, read.materials, textures), outputs)
            case "blend":
                write_blend(read, textures, outputs)
    return warnings
