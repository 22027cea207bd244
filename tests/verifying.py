"""Runs `--verify` with faults put in: into the level before export, or into the files alone."""

from dataclasses import replace

import bpy
from builders import FORMATS, optimize

from drawless.blender.reader import BlenderReader
from drawless.export import writing
from drawless.model.comparison import findings_of
from drawless.model.progress import completed
from drawless.outputs import Outputs
from drawless.settings import read_settings
from drawless.verify.in_blender import verify


def verified(folder, formats=FORMATS, *, in_level=None, in_files=None, written=None, **options):
    """The faults found in each subject, by the end of its name."""
    settings = read_settings({"format": list(formats), **options})
    with Outputs(folder / "level") as outputs:
        read = optimize(bpy.context.scene, settings, settings.formats)
        if in_level:
            read = read.at_stage(in_level(read.level) or read.level)
        level = in_every_batch(in_files)(read.level) if in_files else read.level
        reader = BlenderReader(read.at_stage(level.scene), settings)
        completed(writing(replace(level, images=()), reader.gltf_document(level) if "glb" in formats else None,
                          reader, settings, outputs))
        if written:
            settings = written(outputs, settings) or settings
        findings = findings_of(verify(read, settings, outputs))
    faults = {entry["subject"].split(".", 1)[-1].split()[-1]: "; ".join(entry["faults"])
              for entry in findings["verify"]}
    assert len(findings["problems"]) == sum(map(bool, faults.values()))
    return faults


def in_every_batch(change):
    return lambda level: replace(level, batches=tuple(replace(batch, geometry=change(batch.geometry))
                                                      for batch in level.batches))
