"""The materials of a glTF document: the model's view of each, which are equal, and their indices for the writer."""

import copy
import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import cast

from ...model.keys import KeyMaker
from ...model.materials import DEFAULT_COLOUR, Alpha, ImageData, MaterialData, Shading, replacements, stem
from ...model.recipes import Unfit
from .document import Document, Json, extras_of
from .meshes import present
from .primitives import layer_name
from .pruning import Pins, graft
from .references import POINTER, texture_infos
from .translation import Appearance, GltfTranslation, Use

ALPHAS = {"MASK": Alpha.CLIPPED, "BLEND": Alpha.BLENDED}
SEE_THROUGH = ("KHR_materials_transmission", "KHR_materials_diffuse_transmission")
PAINTED = ("KHR_materials_unlit", "KHR_materials_emissive_strength")  # what an atlas takes from its members' channels

TranslateAtlases = Callable[[list[Use]], GltfTranslation]


class GltfMaterials:
    """Vertex colours tint any glTF material, so the model has each twice: for meshes with them, and without."""

    def __init__(self, document: Document, pins: Pins, keys: KeyMaker) -> None:
        self._document, self._pins, self._keys = document, pins, keys
        self.read = cache(self._read)
        self.origins: dict[MaterialData, tuple[int | None, bool]] = {}  # its index, and whether it is tinted
        self.members: dict[MaterialData, MaterialData] = {}  # one of each atlas

    def _read(self, index: int | None, is_tinted: bool) -> MaterialData | None:
        if index is None and not is_tinted:
            return None
        content = self._json(index)
        extensions = content.get("extensions", {})
        shading = Shading(
            ALPHAS.get(content.get("alphaMode", ""), Alpha.OPAQUE), any(name in extensions for name in SEE_THROUGH),
            bool(content.get("doubleSided")),
            {layer_name("UVMap", holder.get("texCoord", 0)) for holder in _coordinate_holders(content)},
            {ImageData(str(self._document.json["textures"][info["index"]].get("source", info)))
             for info in texture_infos(content)},
            needs_scale="a thickness in the mesh's units" * ("KHR_materials_volume" in extensions),
            kind=json.dumps([{name: each for name, each in extensions.items() if name != PAINTED[1]},
                             self._keys.users(extras_of(content).items())], sort_keys=True, default=str))
        shading.layers |= {DEFAULT_COLOUR} if is_tinted else set()
        material = MaterialData(content.get("name") or ("Default" if index is None else f"Material_{index}"), shading)
        self.origins[material] = index, is_tinted
        return material

    def _json(self, index: int | None) -> Json:
        return {} if index is None else self._document.json["materials"][index]

    def first_equals(self, materials: Iterable[MaterialData], by_name: bool) -> dict[MaterialData, MaterialData]:
        alike, content = defaultdict(list), cache(self._texture_content)
        for material in materials:
            index, is_tinted = self.origins[material]
            if index is not None and index not in self._pins.pointed["materials"]:
                described = copy.deepcopy(self._json(index))
                name = described.pop("name", "")
                described["extras"] = self._keys.users(extras_of(described).items()) or (
                    None if isinstance(described.get("extras"), dict) else described.get("extras"))
                for info in texture_infos(described):
                    info["index"] = content(info["index"])
                alike[by_name and stem(name), is_tinted, json.dumps(described, sort_keys=True)].append(material)
        return {material: first for group in alike.values() for material, first in replacements(group).items()}

    def _texture_content(self, index: int) -> object:
        """Equal for textures that look the same. One that an extension changes equals no other."""
        content, texture = self._document.json, self._document.json["textures"][index]
        if "extensions" in texture or "source" not in texture:
            return index
        image = content["images"][texture["source"]]
        sampler = content["samplers"][texture["sampler"]] if "sampler" in texture else {}
        if "bufferView" not in image:
            return index
        notes = [each.get(name) for each in (texture, image) for name in ("extras", "extensions")]
        return [sampler | {"name": ""}, notes, hashlib.sha256(self._document.views[image["bufferView"]]).hexdigest()]

    def carried(self, material: MaterialData) -> Json:
        """What an atlas must take over from its members as it is. Raises Unfit."""
        index, _ = self.origins[material]
        content = self._json(index)
        extensions = {name: value for name, value in content.get("extensions", {}).items() if name not in PAINTED}
        if index in self._pins.pointed["materials"]:
            raise Unfit("it is animated")
        if index is None or any(_possible_textures(extensions)):
            raise Unfit("faces with no material stay so" if index is None else "one of its extensions has a texture")
        return {"extensions": extensions, "extras": self._keys.users(extras_of(content).items())}

    def appearances(self, uses: list[Use], translate_atlases: TranslateAtlases | None) -> dict[Use, Appearance]:
        found = {use: Appearance({None: self._index(use)}, (0, 0))
                 for use in uses if use.surface.material not in self.members}
        if translate_atlases and (others := [use for use in uses if use not in found]):
            translation = translate_atlases(others)
            offset = graft(self._document, translation.document)
            for use, appearance in translation.appearances.items():
                index = cast(int, appearance.materials[None]) + offset
                atlas, carried = self._json(index), self.carried(self.members[cast(MaterialData, use.surface.material)])
                painted = {name: value for name, value in atlas.pop("extensions", {}).items() if name in PAINTED}
                atlas |= present(extensions=painted | carried["extensions"], extras=carried["extras"])
                found[use] = Appearance({None: index}, (0, 0), appearance.uv_sets)
        return found

    def _index(self, use: Use) -> int | None:
        """Of a copy, if a lightmap layer has moved the UV sets that its textures read."""
        index = self.origins[use.surface.material][0] if use.surface.material else None
        moved, renames = copy.deepcopy(self._json(index)), dict(use.surface.renames)
        for holder in _coordinate_holders(moved):
            name = layer_name("UVMap", slot := holder.get("texCoord", 0))
            if (name := renames.get(name, name)) in use.layers.uvs and use.layers.uvs.index(name) != slot:
                holder["texCoord"] = use.layers.uvs.index(name)
        return index if index is None or moved == self._json(index) else self._add_copy(index, moved)

    def _add_copy(self, index: int, content: Json) -> int:
        """Clips that drive the original drive the copy too."""
        added, start = self._document.add("materials", content), f"/materials/{index}/"
        for clip in self._document.json.get("animations", ()):
            for channel in copy.deepcopy(clip["channels"]):
                target = channel["target"].get("extensions", {}).get(POINTER, {})
                if target.get("pointer", "").startswith(start):
                    target["pointer"] = target["pointer"].replace(start, f"/materials/{added}/")
                    clip["channels"].append(channel)
                    self._pins.pointed["materials"][added] = POINTER
        return added


def _possible_textures(holder: Json) -> Iterator[Json]:
    """An unknown extension may call a texture anything."""
    for name, inner in holder.items():
        if isinstance(inner, dict) and name != "extras":
            is_texture = all(type(value) is int for value in (inner.get("index"), inner.get("texCoord", 0)))
            yield from [inner] if is_texture else _possible_textures(inner)


def _coordinate_holders(material: Json) -> Iterator[Json]:
    """What says which UV set each texture reads."""
    for info in _possible_textures(material):
        transform = info.get("extensions", {}).get("KHR_texture_transform", {})
        yield transform if "texCoord" in transform else info
