"""Stages the data that goes with a model of any format: lightmaps, colliders and visible sets."""


from ..formats.colliders import write_colliders
from ..formats.lightmap_table import write_lightmap_table
from ..formats.visibility import write_visibility
from ..model.stages import Batched
from ..outputs import Outputs
from ..settings import Settings
from .reader import Reader


def write_side_files(level: Batched, reader: Reader, settings: Settings, outputs: Outputs) -> None:
    write_lightmap_table(level, reader.write_textures(level.scene, outputs), settings, outputs)
    write_colliders(level.scene, settings, outputs, reader.metres_per_unit)
    write_visibility(level, settings, outputs)
