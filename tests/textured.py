"""Images and a small textured level, for the tests of textures."""

import io

import numpy as np
from gltf_levels import Gltf
from PIL import Image


def file_of(texels, kind="PNG", **options):
    Image.fromarray(np.uint8(texels)).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def clouds(seed, side=256, middle=(150, 120, 90), spread=25, feature=8):
    """Tiling noise, with features about this many texels wide."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side)))
    noise = np.fft.ifft2(np.fft.fft2(np.random.default_rng(seed).normal(size=(side, side)))
                         * np.exp(-(frequency * feature) ** 2)).real
    return (noise[..., None] / noise.std() * spread + middle).clip(0, 255).astype(np.uint8)


def named(level, name, texels, **sampler):
    """Adds a texture of texels or of a file, and returns its texture info."""
    info = level.texture(texels if isinstance(texels, bytes) else file_of(texels), **sampler)
    level.json["images"][-1]["name"] = name
    return info


def add_wall(level, x, z=0, side=2, **material):
    """A square that faces along Z, with its middle at this place."""
    points = np.float32([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * side / 2 + (x, 0, z)
    primitive = level.primitive(level.material(f"Wall {len(level.json.get('materials', ()))}", **material),
                                POSITION=points, TEXCOORD_0=[(0, 1), (1, 1), (1, 0), (0, 0)])
    primitive["indices"] = level.add_indices(np.array([0, 1, 2, 0, 2, 3]), 4)
    level.node("Wall", level.mesh(primitive))


def two_walls():
    """Walls at an X of 0 and 40. The first has a colour and a normal map, and the second a colour."""
    level = Gltf()
    add_wall(level, 0, texture=named(level, "brick", clouds(1)), normalTexture=named(
        level, "bumps", clouds(2, middle=(128, 128, 245), spread=(20, -20, 0))))
    add_wall(level, 40, texture=named(level, "moss #1", clouds(3, middle=(70, 140, 80))))
    return level


def images_of(output):
    """The images of an exported GLB by name, as Pillow reads them."""
    return {image["name"]: Image.open(io.BytesIO(output.document.views[image["bufferView"]]))
            for image in output.json.get("images", ())}


def entries_of(output):
    return {entry["name"]: entry for entry in output.report["images"]}
