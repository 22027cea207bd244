"""Builds a glTF level node by node, and reads what a GLB draws. Needs no Blender."""

import copy
from dataclasses import dataclass
from pathlib import Path

import exported
import numpy as np
from gltf_files import INDICES, PNG, POINTS, UVS

from drawless.batch.job import run_job
from drawless.formats.gltf.document import INDEX_BUFFER, Document
from drawless.formats.gltf.loading import load_gltf
from drawless.model.jobs import Job

UP = np.float32([(0, 0, 1)] * 4)


class Gltf(Document):
    def primitive(self, material=None, **attributes):
        """A quad. An attribute of None is left out."""
        given = {"POSITION": POINTS, "NORMAL": UP, "TEXCOORD_0": UVS} | attributes
        return {"attributes": {name: self.add_accessor(np.float32(values), bounded=name == "POSITION")
                               for name, values in given.items() if values is not None},
                "indices": self.add_accessor(INDICES, INDEX_BUFFER),
                **({} if material is None else {"material": material})}

    def mesh(self, *primitives, **more):
        return self.add("meshes", {"primitives": list(primitives) or [self.primitive()], **more})

    def node(self, name, mesh=None, x=0, parent=None, **more):
        index = self.add("nodes", {"name": name, "translation": [x, 0, 0], **more,
                                   **({} if mesh is None else {"mesh": mesh})})
        if parent is None:
            self.json["scenes"][0].setdefault("nodes", []).append(index)
        else:
            self.json["nodes"][parent].setdefault("children", []).append(index)
        return index

    def texture(self, png=PNG, **sampler):
        image = self.add("images", {"bufferView": self.add_view(png), "mimeType": "image/png"})
        return {"index": self.add("textures", {"source": image, "sampler": self.add("samplers", sampler)})}

    def material(self, name, colour=(1, 1, 1), texture=None, **more):
        surface = {"baseColorFactor": [*colour, 1], "metallicFactor": 0}
        return self.add("materials", {"name": name, **more, "pbrMetallicRoughness": surface | (
            {"baseColorTexture": texture} if texture else {})})

    def instances(self, **attributes):
        return {"EXT_mesh_gpu_instancing": {"attributes": {
            name: self.add_accessor(np.float32(values), None) for name, values in attributes.items()}}}

    def clip(self, target, times, values, interpolation="LINEAR", name="Clip"):
        self.add("animations", {"name": name, "channels": [{"sampler": 0, "target": target}], "samplers": [{
            "input": self.add_accessor(np.float32(times), None, bounded=True),
            "output": self.add_accessor(np.float32(values), None), "interpolation": interpolation}]})

    def optimized(self, folder, *formats, **options):
        saved = Document(copy.deepcopy(self.json), list(self.views))
        if used := sorted(set(_extension_names(saved.json))):
            saved.json["extensionsUsed"] = used
        saved.write(source := Path(folder, "level.glb"))
        return optimized(source, *formats, **options)


def _extension_names(value):
    if isinstance(value, dict):
        yield from value.get("extensions", ())
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _extension_names(inner)


def optimized(source, *formats, **options):
    out = source.parent / "out"
    out.mkdir(exist_ok=True)
    result = run_job(Job(source, out / source.stem, out, ({"format": list(formats or ["glb"]), **options},)))
    assert result.status == "done", result.error
    path = out / f"{source.stem}.glb"
    return Output(path, result.report, load_gltf(path) if path.exists() else None)


@dataclass
class Output:
    path: Path
    report: dict
    document: Document

    @property
    def json(self):
        return self.document.json

    @property
    def kept(self):
        return {entry["name"]: entry["kind"] for entry in self.report["kept"]}

    def read(self, extension="glb"):
        return exported.read(self.path.with_suffix(f".{extension}"))

    def named(self, kind, name):
        (found,) = (item for item in self.json[kind] if item.get("name") == name)
        return found

    def primitives(self, node):
        return self.json["meshes"][self.named("nodes", node)["mesh"]]["primitives"]

    def corners(self, node, attribute):
        """A row for each corner that the node draws. Positions include its translation."""
        values = np.concatenate([self.document.floats(each["attributes"][attribute])[
            self.document.array(each["indices"])[:, 0]] for each in self.primitives(node)])
        return values + self.named("nodes", node).get("translation", 0) if attribute == "POSITION" else values

    def along_x(self, node, attribute, step=10):
        """The distinct values in each stretch of x."""
        places, values = np.rint(self.corners(node, "POSITION")[:, 0] / step), self.corners(node, attribute)
        return [np.unique(values[places == place], axis=0).squeeze().tolist() for place in np.unique(places)]

    def image_of(self, info):
        image = self.json["images"][self.json["textures"][info["index"]]["source"]]
        return bytes(self.document.views[image["bufferView"]])
