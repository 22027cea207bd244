"""Writes a level that is open in Blender as FBX, OBJ or .blend."""

from collections.abc import Generator, Sequence
from functools import partial

from ...formats.fbx import write_fbx
from ...formats.obj import write_obj
from ...model.images import LevelImage
from ...model.kept_meshes import without_hidden
from ...model.progress import Progress
from ...outputs import Outputs
from ...settings import Settings
from ..scene.level import SceneResult
from .blend import write_blend
from .fbx import translate_for_fbx
from .mtl import translate_for_mtl
from .textures import TextureFiles


def writing_models(read: SceneResult, formats: Sequence[str], settings: Settings, textures: TextureFiles,
                   images: Sequence[LevelImage], outputs: Outputs) -> Generator[Progress, None, list[str]]:
    """Writes the level in each of the formats. Returns warnings."""
    level, warnings = read.level, []
    for done, extension in enumerate(formats):
        yield done / len(formats), f"Writing the .{extension} file"
        # A .blend gets the source's files. Other formats share those, unless the settings ask for others.
        textures.choose(() if extension == "blend" or ("blend" in formats and not settings.recodes_images) else images)
        if extension == "blend" and settings.recodes_images:
            warnings.append("The textures of the .blend file keep their size and format, to go on working with.")
        elif settings.texture_format != "keep":
            warnings.append(f"The textures of the .{extension} file keep their format: only a GLB holds WebP or KTX2.")
        if settings.lods and not settings.holds_lods(extension):
            warnings.append(f"The .{extension} file has no LODs: only a GLB holds them, or an FBX for Unity or Unreal.")
        match extension:
            case "fbx":
                warnings += write_fbx(without_hidden(level, settings.target, extension),
                                      partial(translate_for_fbx, read.materials, settings, textures), settings, outputs)
            case "obj":
                write_obj(level, partial(translate_for_mtl, read.materials, textures), outputs)
            case "blend":
                write_blend(read, textures, outputs)
    return warnings
