"""Finds lightmaps that exist already: named in the settings, wired in by The Lightmapper, or from an earlier run."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import bpy
from bpy.types import Image, Material, Scene

from ...core.texture.light_curve import LightCurve
from ...formats.lightmap_table import lightmap_path, no_such_lightmap, read_lightmap_table
from ...model.scene import Lightmap
from ..compat import node_tree
from ..temporary import Generated
from .baked_images import load_from_curve
from .images import PROBES, read_image

LIGHTMAPPER_NODE = "TLM_Lightmap"
IMAGE = "drawless_lightmap"  # on a batch: its lightmap
IMAGES = "drawless_lightmaps"  # on a scene that Drawless exported: its lightmaps by index


def wired_lightmap(material: Material | None) -> Image | None:
    tree = node_tree(material) if material else None
    return getattr(tree.nodes.get(LIGHTMAPPER_NODE), "image", None) if tree else None


def read_lightmaps(scene: Scene, names: Sequence[str], generated: Generated) -> tuple[dict[int, Lightmap], list[str]]:
    """Returns by index the lightmaps that the scene carries or the settings name, and warnings for missing ones."""
    lightmaps = {int(index): Lightmap(read_image(image)) for index, image in scene.get(IMAGES, {}).items() if image}
    warnings = []
    for index, name in (pair for pair in enumerate(names) if pair[1].strip()):
        if image := _named_lightmap(name, generated):
            lightmaps[index] = Lightmap(read_image(image), named=True)
        else:
            lightmaps.setdefault(index, Lightmap())
            warnings.append(no_such_lightmap(index, name))
    return lightmaps, warnings


def carry_lightmaps(scene: Scene, images: dict[int, Image]) -> None:
    if images:
        scene[IMAGES] = {str(index): image for index, image in images.items()}


def import_lightmaps(table: Path, scene: Scene) -> None:
    """Gives an imported scene the lightmaps of the table beside its file. The file itself holds only indices."""
    images = {}
    for index, (path, colour_space, curve, probes) in read_lightmap_table(table).items():
        images[index] = _image_at(path, colour_space, curve)
        if probes:
            images[index][PROBES] = probes
    carry_lightmaps(scene, images)


def _image_at(path: Path, colour_space: str, curve: LightCurve | None) -> Image:
    """Returns an image for a file. It does not load the file, which may be missing, unless it has a light curve."""
    if curve and (decoded := load_from_curve(path, curve)):
        return decoded
    image = bpy.data.images.new(path.name, 1, 1)
    image.source, image.filepath = "FILE", str(path.absolute())
    image.colorspace_settings.name = "sRGB" if colour_space == "srgb" else "Linear Rec.709"
    return image


def lightmap_files(names: Iterable[str]) -> set[Path]:
    """Returns the paths for those of the names that are not images of the open file."""
    return {_path_of(name) for name in names if name.strip() and name not in bpy.data.images}


def _named_lightmap(name: str, generated: Generated) -> Image | None:
    """Returns the image of this name, or else loads the file of this name. It returns None if there is neither."""
    if name in bpy.data.images:
        return bpy.data.images[name]
    path = _path_of(name)
    return generated.add(bpy.data.images.load(str(path))) if os.path.isfile(path) else None


def _path_of(name: str) -> Path:
    return lightmap_path(name, Path(bpy.data.filepath).parent)
