"""Has one of Blender's exporters translate materials, lights and cameras, which it gets on tiny proxy objects.

It sees nothing of the level's own objects, and only its public operator is called.
"""

import contextlib
import io
import logging
import tempfile
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Material

from ...core.arrays import Array
from ...core.mesh.geometry import Geometry
from ...core.mesh.streams import NORMAL, POSITION, layer_streams
from ...errors import DrawlessError, cause_of
from ...model.layers import LayerNames
from ...model.materials import MaterialData, Surface
from ..compat import like_no_material
from ..materials.library import Materials
from ..result.meshes import build_mesh
from ..result_record import RESULT_SUFFIX
from ..scene_copies import emptied_copy
from ..temporary import Changes, Generated

PREFIX = "~proxy"
COLOUR_STEP = 1 / 64  # colour attribute n holds (n + 1) steps, by which it is known again in the file


class ProxyScene:
    """A short-lived scene with the settings of the source."""

    def __init__(self, materials: Materials, changes: Changes) -> None:
        self.changes, self.generated = changes, Generated()
        self.folder = Path(changes.enter_context(tempfile.TemporaryDirectory()))
        changes.callback(self.generated.remove)
        self._materials, self._numbers = materials, count()
        self._scene = self.generated.add(emptied_copy(materials.scene), materials.scene.name + RESULT_SUFFIX)

    def add(self, data: ID) -> str:
        """Returns the proxy's name."""
        item = self.generated.add(bpy.data.objects.new(f"{PREFIX} {next(self._numbers):07}", data))
        self._scene.collection.objects.link(item)
        return item.name

    def add_mesh(self, materials: Sequence[Material | None], layers: LayerNames, uvs: Array | None = None,
                 vectors: Iterable[str] = ()) -> str:
        """Triangle n has material n, starts at x = n, and has its UVs around `uvs[n]`."""
        size = len(materials)
        corners = np.tile(np.eye(3, dtype=np.float32) / 4, (size, 1))
        places = corners[:, :2] + (0 if uvs is None else uvs.astype(np.float32).repeat(3, axis=0)) + 0.25
        streams = {POSITION: corners + np.float32((np.arange(3 * size) // 3)[:, None] * (1, 0, 0)), NORMAL: corners * 4}
        streams |= layer_streams([places] * len(layers.uvs), (
            np.full((3 * size, 4), (slot + 1) * COLOUR_STEP, np.float32) for slot in range(len(layers.colours))))
        slots = np.arange(size) * (len(set(materials)) > 1)  # the glTF exporter confuses UDIM tiles in several slots
        geometry = Geometry(streams, np.arange(3 * size, dtype=np.int32).reshape(-1, 3), slots)
        mesh = self.generated.add(build_mesh(PREFIX, geometry, materials, layers))
        for name in vectors:
            mesh.attributes.new(name, "FLOAT_VECTOR", "CORNER")
        return self.add(mesh)

    def block_or_default(self, material: MaterialData | None) -> Material:
        """For formats in which faces with no material would take their neighbours'."""
        block = self._materials.showing(Surface(material))
        if material and material.shading.needless_alpha:
            self.changes.claim_name(block, material.name)
        return block or self.generated.add(like_no_material("Default"))

    def export(self, exporter: Any, suffix: str, **options: object) -> Path:
        """Returns the file, which lasts as long as the scene."""
        for generated in (self._materials.generated, self.generated):
            self.changes.claim_names(generated)
        if window := bpy.context.window:  # the glTF exporter shows the scene that it exports
            self.changes.callback(_show_again, window, window.scene, window.view_layer)
        self.changes.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.WARNING)
        path = self.folder / f"proxies{suffix}"
        try:
            with (bpy.context.temp_override(scene=self._scene, view_layer=self._scene.view_layers[0]),
                  contextlib.redirect_stdout(io.StringIO())):
                exporter(filepath=str(path), **options)
        except RuntimeError as error:
            raise DrawlessError(f"Blender's exporter ({exporter.idname_py()}) failed: {cause_of(error)}.") from error
        return path


def _show_again(window: Any, scene: Any, view_layer: Any) -> None:
    if window.scene != scene:
        window.scene.user_remap(scene)  # assigning it would evaluate the whole source again
    if window.view_layer != view_layer:
        window.view_layer = view_layer
