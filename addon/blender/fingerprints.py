"""Takes a digest of all that Cycles sees of a scene, by which a bake can be reused.

It follows every property that Blender declares, from the scene's objects and world outward, and leaves out only what
is listed here. So a setting that is new in some Blender counts without being named. Some data has a state that no
property shows, such as a simulation's. A scene with such data has no fingerprint, and is always baked.
"""

import os
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy import types

from ..cache.digests import digest
from .bulk import read_array
from .materials.image_sets import files_of
from .materials.images import content_of, pixels_of

KNOWN_BLOCKS = (
    types.Action, types.Armature, types.Camera, types.Collection, types.Curve, types.Image, types.Key, types.Lattice,
    types.Light, types.Material, types.Mesh, types.MetaBall, types.NodeTree, types.Object, types.Scene, types.Text,
    types.Texture, types.VectorFont, types.World)
KNOWN_MODIFIERS = {
    "ARMATURE", "ARRAY", "BEVEL", "BOOLEAN", "CAST", "COLLISION", "CURVE", "DATA_TRANSFER", "DECIMATE", "DISPLACE",
    "EDGE_SPLIT", "LATTICE", "MASK", "MIRROR", "NODES", "NORMAL_EDIT", "REMESH", "SCREW", "SHRINKWRAP", "SIMPLE_DEFORM",
    "SMOOTH", "SOLIDIFY", "SUBSURF", "TRIANGULATE", "UV_PROJECT", "UV_WARP", "WEIGHTED_NORMAL", "WELD", "WIREFRAME"}
UNSEEN_TYPES = {"ARMATURE", "CAMERA", "EMPTY", "LATTICE", "LIGHT_PROBE", "SPEAKER"}  # unless they show instances
OF_A_SCENE = {"animation_data", "collection", "cycles", "cycles_curves", "frame_current", "frame_subframe", "render",
              "unit_settings", "view_layers", "world"}
# What only the interface shows, what follows from other properties, and what `_particulars` reads in bulk.
LEFT_OUT: dict[Any, set[str]] = {
    types.ID: set(types.ID.bl_rna.properties.keys()),
    types.Node: {"location", "location_absolute", "width", "height", "select", "hide", "label", "parent"},
    types.ViewLayer: {"depsgraph", "objects", "layer_collection", "active_layer_collection", "freestyle_settings"},
    types.Collection: {"objects", "all_objects"},
    types.Material: {"texture_paint_images", "texture_paint_slots"},
    types.ShapeKey: {"data", "points"},
    types.Mesh: {"vertices", "edges", "loops", "polygons", "loop_triangles", "loop_triangle_polygons", "vertex_normals",
                 "polygon_normals", "corner_normals", "uv_layers", "uv_layer_clone", "uv_layer_stencil",
                 "vertex_colors", "color_attributes", "attributes"}}
ONLY_RENDERING = types.Object, types.ObjectLightLinking, types.Scene, types.ShaderNode  # these feed no modifier
EDITING_STATE = (".select", ".hide", ".uv_select", ".vs.", ".es.")  # how the names of such attributes begin
NUMBERS = {"FLOAT": np.float32, "INT": np.intc, "BOOLEAN": np.bool_}


class _HiddenState(Exception):
    pass


def fingerprint(scene: types.Scene, hidden: Container[types.Object]) -> bytes | None:
    """The objects in `hidden` will not be rendered. Returns None if something cannot be seen through."""
    space = getattr(getattr(bpy.data, "colorspace", None), "working_space", None)
    try:
        return digest([bpy.app.version_string, bpy.app.build_hash, os.environ.get("OCIO"), space,
                       *_Describer(hidden).described(scene)])
    except _HiddenState:
        return None


class _Describer:
    """Describes each struct once. One that another points at stands there as its number in the order of finding."""

    def __init__(self, hidden: Container[types.Object]) -> None:
        self._hidden = hidden
        self._found: list[Any] = []
        self._numbers: dict[tuple[type, int], int] = {}
        self._paths: set[str] = set()  # of the custom properties and the like that shaders and drivers read

    def described(self, scene: types.Scene) -> Iterator[bytes]:
        self._plain(scene)
        for struct in self._found:  # the list grows
            if _has_hidden_state(struct):
                raise _HiddenState
            own = [self._value(struct, each) for each in _properties(struct.__class__)]
            yield digest(ascii((struct.bl_rna.identifier, own)) + digest(self._particulars(struct)).hex())
        holders = [each for each in self._found if isinstance(each, types.ID | types.ViewLayer)]
        yield digest([ascii(self._plain(_at_path(each, path))) for path in sorted(self._paths) for each in holders])

    def _value(self, struct: Any, declared: Any) -> object:
        value = getattr(struct, declared.identifier)
        if declared.subtype == "FILE_PATH" and value:
            path = Path(bpy.path.abspath(value, library=struct.id_data.library))
            return digest(path.read_bytes()) if os.path.isfile(path) and os.access(path, os.R_OK) else None
        return self._plain(value) if isinstance(struct, ONLY_RENDERING) else self._input(value)

    def _input(self, value: Any) -> object:
        """Describes what a modifier or Geometry Nodes may read, which is more than Cycles does."""
        if isinstance(value, types.Collection):  # hidden objects and empties too, in the order of their names
            members = *value.children_recursive, *value.all_objects
            return self._plain([value, *((each.name, each) for each in members)])
        if isinstance(value, types.Image):  # the pixels in memory, which may be older than the file
            return self._plain(value), digest(pixels_of(value))
        return self._plain(value)

    def _plain(self, value: Any) -> object:
        if value is None or isinstance(value, str | bytes | int | float):
            return value
        if isinstance(value, types.bpy_struct):
            if (key := (value.__class__, value.as_pointer())) not in self._numbers:
                self._numbers[key] = len(self._found)
                self._found.append(value)
            return "at", self._numbers[key]
        if hasattr(value, "to_dict"):  # a group of custom properties
            return self._plain(value.items())
        return sorted(value) if isinstance(value, set) else [self._plain(each) for each in value]

    def _particulars(self, struct: Any) -> object:
        """Returns what a struct's declared properties do not tell, or tell too slowly."""
        if isinstance(struct, types.Image):
            return _image(struct)
        if isinstance(struct, types.Mesh):
            return _mesh(struct)
        if isinstance(struct, types.ShapeKey):
            return _table(struct.data)
        if isinstance(struct, types.PackedFile):
            return struct.data
        if isinstance(struct, types.Collection):
            return self._plain(item for item in struct.objects if item not in self._hidden
                               and (item.type not in UNSEEN_TYPES or item.is_instancer))
        if isinstance(struct, types.Object) and struct.type == "MESH" and struct.vertex_groups:
            return ascii([[(each.group, each.weight) for each in vertex.groups] for vertex in struct.data.vertices])
        if isinstance(struct, types.Object) and struct.type == "META":
            return struct.name  # which says what other metaballs it melts into
        if isinstance(struct, types.NodesModifier):
            with suppress(TypeError):  # later Blenders declare the inputs as properties
                return [(name, self._input(value)) for name, value in struct.items()]
        if isinstance(struct, types.ShaderNodeAttribute) and struct.attribute_type != "GEOMETRY":
            self._paths.add(struct.attribute_name)
        if isinstance(struct, types.DriverTarget):
            self._paths.add(struct.data_path)
        if isinstance(struct, types.ShaderNodeObjectInfo) and struct.outputs["Random"].is_linked:
            self._paths.add("name")  # which seeds that number
        return None


def _has_hidden_state(struct: Any) -> bool:
    if isinstance(struct, types.Modifier):
        return struct.type not in KNOWN_MODIFIERS or bool(getattr(struct, "bakes", None))
    if isinstance(struct, types.Driver):
        return struct.type == "SCRIPTED" and not struct.is_simple_expression
    if isinstance(struct, types.Image) and struct.source not in ("FILE", "GENERATED"):
        return bool(struct.source != "TILED" or struct.is_dirty or struct.packed_file or not struct.filepath)
    if isinstance(struct, types.Node):
        return struct.bl_idname.startswith("GeometryNodeImport")
    return isinstance(struct, types.ID) and not isinstance(struct, KNOWN_BLOCKS)


@cache
def _properties(kind: Any) -> list[Any]:
    """Returns the properties of a type that count. Those that add-ons give to data-blocks do not, but for Cycles'."""
    if issubclass(kind, types.Image):  # reading its properties would decode it
        return []
    left_out = {"rna_type"}.union(*(names for base, names in LEFT_OUT.items() if issubclass(kind, base)))
    return [each for each in kind.bl_rna.properties
            if each.identifier not in left_out and (each.identifier in OF_A_SCENE or not issubclass(kind, types.Scene))
            and (each.type in ("POINTER", "COLLECTION") or not each.is_readonly)
            and not getattr(each, "is_deprecated", False)  # it has no effect, and reading it warns
            and not (each.is_runtime and issubclass(kind, types.ID) and not each.identifier.startswith("cycles"))]


def _at_path(holder: Any, path: str) -> object:
    if path in holder:
        return holder[path]
    try:
        found = holder.path_resolve(path)
    except ValueError:
        return None
    return None if isinstance(found, types.bpy_struct | types.bpy_prop_collection) else found


def _image(image: Any) -> object:
    if image.source != "TILED":
        return ascii(content_of(image)), image.use_half_precision
    tiles = [os.path.isfile(path) and digest(path.read_bytes()) for path in files_of(image)]
    return tiles, [tile.number for tile in image.tiles], image.colorspace_settings.name, image.alpha_mode


def _mesh(mesh: Any) -> object:
    return ([(each.name, each.domain, _table(each.data)) for each in mesh.attributes
             if not each.name.startswith(EDITING_STATE)],
            read_array(mesh.polygons, "loop_start", np.intc), read_array(mesh.corner_normals, "vector", np.float32, 3),
            [(each.name, each.active, each.active_render) for each in mesh.uv_layers],
            mesh.attributes.default_color_name)


def _table(rows: Any) -> object:
    """Reads a long collection of plain values, a column at a time."""
    columns = _properties(rows[0].__class__) if rows else ()
    return [read_array(rows, each.identifier, NUMBERS[each.type], each.array_length or 1) if each.type in NUMBERS else
            [getattr(row, each.identifier) for row in rows] for each in columns]
