"""What a glTF file's vertex, index and instance buffers take on the GPU."""

from ...model.report import INSTANCE_BYTES
from .document import Json, element_size
from .references import INSTANCING, LOD_INDICES, PRIMITIVE, follow


def buffer_bytes(content: Json) -> int:
    """A shared accessor counts once, and an instance as a matrix."""
    def accessors(*paths: str) -> list[Json]:
        return [content["accessors"][index] for index in {holder[key] for holder, key in follow(content, *paths)}]

    vertices = accessors(f"{PRIMITIVE}/attributes/*", f"{PRIMITIVE}/targets/*/*")
    tables = [holder[key] for holder, key in follow(content, f"nodes/*/extensions/{INSTANCING}/attributes")]
    return int(sum(each["count"] * (element_size(each) + -element_size(each) % 4) for each in vertices)
               + sum(each["count"] * element_size(each) for each in accessors(f"{PRIMITIVE}/indices", LOD_INDICES))
               + sum(INSTANCE_BYTES * content["accessors"][min(table.values())]["count"] for table in tables if table))
