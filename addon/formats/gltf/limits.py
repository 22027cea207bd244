"""The largest sizes that a glTF file may declare. They are checked before anything is allocated."""

from ...errors import DrawlessError

MAX_JSON_BYTES = 2**30
MAX_BYTES = 2**32  # of all buffers, and of all accessors once decoded: a GLB holds no more
MAX_UNSTORED_BYTES = 2**30  # of what is made from little or nothing: compressed data, and accessors of zeros
MAX_DEPTH = 100  # of lists and objects in the JSON


def check_size(place: str, size: int, limit: int) -> None:
    if size > limit:
        raise DrawlessError(f"{place} would take {size:,} bytes, and Drawless's limit is {limit >> 30} GB.")
