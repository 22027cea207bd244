"""Runs `--verify` with faults put in: into the level before export, or into the files alone."""


import bpy
from builders import FORMATS, optimize

from drawless.blender.export import writing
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
            in_level(read.level)
        sound = [batch.geometry for batch in read.level.batches]
        if in_files:
            in_every_batch(in_files)(read.level)
        completed(writing(read, settings, outputs))
        for batch, geometry in zip(read.level.batches, sound):
            batch.geometry = geometry
        if written:
            settings = written(outputs, settings) or settings
        findings = findings_of(verify(read, settings, outputs))
    faults = {entry["subject"].split(".", 1)[-1].split()[-1]: "; ".join(entry["faults"])
              for entry in findings["verify"]}
    assert len(findings["problems"]) == sum(map(bool, faults.values()))
    return faults


def in_every_batch(change):
    def apply(level):
        for batch in level.batches:
            batch.geometry = change(batch.geometry)
    return apply
