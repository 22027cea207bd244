"""Translates materials, lights and cameras with Blender's glTF exporter."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Image

from ...formats.gltf.document import Document, Json
from ...formats.gltf.references import texture_images, texture_infos
from ...formats.gltf.translation import Appearance, GltfTranslation, Use
from ...model.keys import Reference
from ...model.materials import DEFAULT_COLOUR, Surface
from ...settings import Settings
from ..compat import node_tree
from ..materials.image_sets import files_of, is_unsaved_set, tile_name, unsaved_tiles
from ..materials.images import image_block
from ..materials.library import Materials
from ..properties import attached
from ..result_record import source_of
from ..temporary import Changes
from .image_stubs import images_in, is_slow_to_load, sound_files, stubbed
from .plain_materials import following, patterns
from .proxies import COLOUR_STEP, ProxyScene

Triangle = tuple[Use, tuple[int, int] | None]  # of a proxy, with the UDIM tile that it lies in


def translate_for_gltf(library: Materials, settings: Settings, uses: list[Use],
                       data: list[Reference]) -> GltfTranslation:
    with Changes() as changes:
        scene = ProxyScene(library, changes)
        for image in {image for use in uses for image in use.surface.shading.images}:
            _mend_image_set(image_block(image), scene)
        followers = patterns(library, uses)
        meshes = dict(_add_meshes(scene, library, [use for use in uses if use not in followers]))
        holders = {scene.add(attached(reference)): reference for reference in data}
        document = _exported(scene, library, meshes, settings)
    appearances: dict[Use, Appearance] = {}
    for (use, tile), primitive in _primitives(document, meshes):
        appearance = appearances.setdefault(use, _appearance(document, primitive, use))
        appearance.materials[tile] = primitive.get("material")
    node_fields = {holders[node["name"]]: {name: node[name] for name in ("camera", "extensions") if name in node}
                   for node in document.json.get("nodes", ()) if node["name"] in holders}
    added: dict[Surface, int] = {use.surface: index for use, each in appearances.items()
                                 if (index := each.materials.get(None)) is not None}
    for use, pattern in followers.items():
        if use.surface not in added:
            added[use.surface] = document.add("materials", following(
                document.json["materials"][added[pattern.surface]], library.showing(use.surface)))
        appearances[use] = Appearance({None: added[use.surface]})
    # Not the proxy scene's name: Godot calls the level's root after it, and a game's node paths depend on that.
    document.json["scenes"][0]["name"] = source_of(library.scene).name
    return GltfTranslation(_without_meshes(document), appearances, node_fields)


def _exported(scene: ProxyScene, library: Materials, meshes: dict[str, list[Triangle]], settings: Settings) -> Document:
    """Runs the exporter with stubs for large images, and again with the real ones of any material that mixes them."""
    images = {use: images_in(node_tree(material)) for triangles in meshes.values() for use, _ in triangles
              if use.surface.shading.images and (material := library.showing(use.surface))}
    files = sound_files(set().union(*images.values()))
    slow = {image: data for image, data in files.items() if is_slow_to_load(image, data)}
    while True:
        with stubbed(slow, scene) as originals:
            document = Document.of_glb(scene.export(
                bpy.ops.export_scene.gltf, ".glb", export_format="GLB", use_active_scene=True, export_extras=True,
                export_cameras=True, export_lights=True, export_animations=False, export_normals=False,
                export_all_vertex_colors=False,
                export_import_convert_lighting_mode="COMPAT" if settings.target.unitless_lights else "SPEC",
            ).read_bytes())
        if not slow:
            return document
        content, made = document.json, set()
        for number, image in enumerate(content.get("images", ())):
            data = bytes(document.views[image["bufferView"]])
            if data in originals:
                image["bufferView"] = document.add_view(originals[data])
            elif data not in files.values():
                made.add(number)
        mixed = {image for (use, _), primitive in _primitives(document, meshes) if "material" in primitive
                 for info in texture_infos(content["materials"][primitive["material"]])
                 if made.intersection(texture_images(content["textures"][info["index"]]))
                 for image in images.get(use, ())}
        if mixed.isdisjoint(slow):
            return document
        slow = {image: data for image, data in slow.items() if image not in mixed}


def _primitives(document: Document, meshes: dict[str, list[Triangle]]) -> Iterator[tuple[Triangle, Json]]:
    """Yields the triangles of the proxies, each with the primitive that it became."""
    for node in document.json.get("nodes", ()):
        for primitive in document.json["meshes"][node["mesh"]]["primitives"] if "mesh" in node else ():
            number = round(document.json["accessors"][primitive["attributes"]["POSITION"]]["min"][0])
            yield meshes[node["name"]][number], primitive


def _add_meshes(scene: ProxyScene, materials: Materials, uses: list[Use]) -> Iterator[tuple[str, list[Triangle]]]:
    """Yields each proxy's name and triangles.

    The exporter picks one tint for a mesh, and moves its UVs for UDIM tiles, so such materials stand alone.
    """
    groups: dict[object, list[Triangle]] = defaultdict(list)
    for use in uses:
        images = map(image_block, use.surface.shading.images)
        tiles = [divmod(tile.number - 1001, 10)[::-1] for image in images if image.source == "TILED"
                 for tile in image.tiles]
        is_alone = tiles or _may_have_tint(use) or use.surface.renames
        for tile in dict.fromkeys(tiles) or [None]:
            groups[use if is_alone else use.layers].append((use, tile))
    for triangles in groups.values():
        layers = triangles[0][0].layers
        layers = replace(layers, uvs=layers.uvs or ("~",))
        # The exporter fails on an Attribute node that names no attribute of the mesh.
        missing = {name for use, _ in triangles for name in use.surface.layers if name[0] != "\0"}
        yield scene.add_mesh([materials.showing(use.surface) for use, _ in triangles], layers,
                             np.array([tile or (0, 0) for _, tile in triangles]),
                             sorted(missing - {*layers.uvs, *layers.colours, "position"})), triangles


def _may_have_tint(use: Use) -> bool:
    colours = use.layers.colours
    return bool(colours) and (use.surface.material is None
                              or not use.surface.layers.isdisjoint({DEFAULT_COLOUR, *colours}))


def _appearance(document: Document, primitive: Json, use: Use) -> Appearance:
    appearance = Appearance({})
    if _may_have_tint(use) and "COLOR_0" in primitive["attributes"]:
        slots = np.rint(document.floats(primitive["attributes"]["COLOR_0"])[0, ::3] / COLOUR_STEP).astype(int) - 1
        appearance.tint = tuple(takewhile(range(len(use.layers.colours)).__contains__, slots.tolist()))
    if "material" in primitive:
        material = document.json["materials"][primitive["material"]]
        appearance.uv_sets = max((max(info.get("texCoord", 0), 0) + 1 for info in texture_infos(material)), default=0)
        if use.surface.renames or use.surface.shading.needless_alpha:
            material["name"] = use.surface.name
    return appearance


def _without_meshes(document: Document) -> Document:
    content = {name: value for name, value in document.json.items()
               if name not in ("nodes", "meshes", "accessors", "bufferViews")}
    content["scenes"] = [scene | {"nodes": []} for scene in content["scenes"]]
    rest = Document(content)
    for image in content.get("images", ()):
        image["bufferView"] = rest.add_view(document.views[image["bufferView"]])
    return rest


def _mend_image_set(image: Image, scene: ProxyScene) -> None:
    """The exporter drops sequences, and fails on tiles that are missing, unsaved or not named by `<UDIM>`.

    A missing tile becomes white, which is how a missing image looks in a GLB.
    """
    if image.source == "SEQUENCE":
        scene.changes.set(image, "source", "FILE")
    if is_unsaved_set(image):
        pattern, tiles = unsaved_tiles(image)
        _show_tiles(image, Path(pattern).suffix, [tiles.get(tile_name(pattern, tile.number)) for tile in image.tiles],
                    scene)
    files = files_of(image) if image.source == "TILED" and not image.packed_file else []
    if files and ("<UDIM>" not in image.filepath or not all(map(Path.is_file, files))):
        _show_tiles(image, files[0].suffix, [file.read_bytes() if file.is_file() else None for file in files], scene)


def _show_tiles(image: Image, suffix: str, contents: list[bytes | None], scene: ProxyScene) -> None:
    """Points the image at new files, one for each of its tiles."""
    (folder := scene.folder / str(image.session_uid)).mkdir()
    pattern = str(folder / f"{bpy.path.clean_name(image.name)}.<UDIM>{suffix}")  # it names the tiles
    white = scene.generated.add(bpy.data.images.new("~white", 1, 1))
    white.generated_color = 1, 1, 1, 1
    for tile, content in zip(image.tiles, contents, strict=True):
        if content is None:
            white.save(filepath=tile_name(pattern, tile.number))
        else:
            Path(tile_name(pattern, tile.number)).write_bytes(content)
    may_reload = not image.is_dirty and not is_unsaved_set(image)
    scene.changes.set(image, "filepath" if may_reload else "filepath_raw", pattern)
