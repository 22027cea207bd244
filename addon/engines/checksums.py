"""A script's last line holds a checksum of the rest, by which a later run knows whether the user has edited it."""

import hashlib
import re
from pathlib import Path

COMMENT_MARKS = {".cs": "//", ".gd": "#", ".js": "//"}
NOTICE = "Drawless keeps this file up to date until you edit it. Checksum"
CHECKSUM_LINE = re.compile(rf"^\S+ {re.escape(NOTICE)} (\w+)$", re.MULTILINE)


def with_checksum(text: str, suffix: str) -> str:
    return f"{text}\n{COMMENT_MARKS[suffix]} {NOTICE} {_checksum(text)}\n"


def stated_checksum(text: str) -> str | None:
    found = CHECKSUM_LINE.search(text)
    return found[1] if found else None


def is_edited(path: Path) -> bool:
    """Whether the user has changed a script. Other line endings and a byte order mark do not count."""
    text = path.read_text("utf-8-sig", "replace")
    return stated_checksum(text) != _checksum(CHECKSUM_LINE.sub("", text))


def _checksum(text: str) -> str:
    return hashlib.sha256(text.rstrip().encode()).hexdigest()[:16]
