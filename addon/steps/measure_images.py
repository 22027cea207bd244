"""Measure images: what the textures take on the GPU, before and after, and which cost the most."""

from ..model.images import SUFFIXES, LevelImage
from ..model.report import Figures, ImageEntry
from ..model.texture_memory import impostor_bytes, lightmap_bytes, texture_bytes, total_bytes
from ..settings import Settings
from .images import Recoded


def measure_images(recoded: Recoded, settings: Settings) -> tuple[Figures, Figures, list[ImageEntry]]:
    """Returns the figures of the source and of the result, and the images, the costliest first."""
    found, engine = recoded.found, settings.target
    before = total_bytes(found.images if found.of_source is None else found.of_source,
                         found.lightmaps_of_source, engine)
    entries = [*(_entry(image, image.role, texture_bytes(image, engine)) for image in recoded.images if image.uses),
               *(_entry(image, image.role, impostor_bytes(image)) for image in found.impostors.images),
               *(_entry(image, "lightmap", lightmap_bytes(image, engine)) for image in found.lightmaps)]
    return ({"texture_bytes": before}, {"texture_bytes": sum(entry["gpu_bytes"] for entry in entries)},
            sorted(entries, key=lambda entry: -entry["gpu_bytes"]))


def _entry(image: LevelImage, role: str, gpu_bytes: int) -> ImageEntry:
    source = image.sources[0] if image.sources else image
    return {"name": image.name, "role": role, "format": SUFFIXES.get(image.mime_type or "", ".other")[1:],
            "size": image.size and list(image.size), "source_size": source.size and list(source.size),
            "seen_size": image.seen_side, "gpu_bytes": gpu_bytes, "file_bytes": len(image.data) or None,
            "materials": list(dict.fromkeys(use.material for use in image.uses)),
            "equal": [each.name for each in image.sources[1:]], "fixed": image.fixed or image.exact}
