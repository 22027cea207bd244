"""Names the vertex streams that a format cannot hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..core.mesh.streams import TANGENT, is_layer
from ..model.report import some
from ..model.sources import Source

FORMAT_NAMES = {"fbx": "FBX", "obj": "OBJ", "blend": ".blend"}


def stream_losses(sources: Iterable[Source], extension: str, *, from_gltf: bool = False) -> Iterator[str]:
    """Yields a warning for each vertex stream that the format with this extension lacks. GLB holds them all.

    With `from_gltf`, kept objects reach a .blend through Blender's importer, and lose their attributes there.
    """
    owners = defaultdict(list)
    for source in sources if extension in FORMAT_NAMES else ():
        for stream in source.mesh.corners.streams:
            if (stream == TANGENT and not (extension == "fbx" and source.merges)) or (
                    stream.kind == "plain" and not is_layer(stream)
                    and (extension != "blend" or (from_gltf and not source.merges))):
                owners["the tangents" if stream == TANGENT else f"the attribute {stream.label or stream.name}"].append(
                    source.owner)
    for what, names in owners.items():
        yield f"The {FORMAT_NAMES[extension]} file lacks {what} of {some(names)}, which GLB would hold."
