"""Translates materials with Blender's OBJ exporter."""

import re

import bpy

from ...model.layers import LayerNames
from ...model.materials import MaterialData
from ..materials.library import Materials
from ..temporary import Changes
from .proxies import ProxyScene
from .textures import TextureFiles


def translate_for_mtl(library: Materials, textures: TextureFiles, names: dict[MaterialData | None, str]) -> str:
    """Returns the text of an MTL file. Blender exports numbered copies, since it would write any name unescaped."""
    with Changes() as changes:
        scene = ProxyScene(library, changes)
        scene.add_mesh([scene.generated.add(scene.block_or_default(material).copy(), f"~{number:06}")
                        for number, material in enumerate(names)], LayerNames())
        paths = textures.redirect(textures.images, changes)
        text = scene.export(bpy.ops.wm.obj_export, ".obj", path_mode="STRIP").with_suffix(".mtl").read_text("utf-8")
    words = list(names.values())
    text = re.sub(r"(?m)^#.*\n", "", text)
    text = re.sub(r"(?m)^newmtl ~(\d+)$", lambda line: f"newmtl {words[int(line[1])]}", text)
    return re.sub(r"(?m)^(map_.* )(\S+)$", lambda line: line[1] + paths.get(line[2], line[2]), text)
