"""Finds the scene files that the inputs stand for, and the name under which each is written."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ...errors import UsageError
from ...model.jobs import SCENE_SUFFIXES
from .records import is_output

# Tried in turn on names that clash. Each depends on the file alone, so that the order of the inputs does not matter.
_QUALIFIERS: tuple[Callable[[Path], str], ...] = (lambda path: path.suffix[1:].lower(), lambda path: path.parent.name)


def find_scenes(inputs: Iterable[Path], output: Path) -> dict[Path, Path]:
    """Maps each scene file to the stem of its outputs: `levels/a/b.blend` in `levels` gives `output/a/b`.

    A file that is named is listed even if it is missing or no scene, so that it fails alone when it is opened.
    """
    found: dict[str, tuple[Path, Path]] = {}
    for given in inputs:
        root = absolute(given)
        is_folder = os.path.isdir(root)
        paths = list(_walk(root, Path(os.path.realpath(output)))) if is_folder else [root]
        if not paths:
            raise UsageError(f"{given} holds no scene ({', '.join(SCENE_SUFFIXES)}).")
        for path in paths:
            subfolder = path.parent.relative_to(root) if is_folder else Path()
            found.setdefault(os.path.realpath(path), (path, output / subfolder / path.stem))
    return _distinct(dict(found.values()))


def absolute(path: Path) -> Path:
    """Expands `~` and `..` as a shell would. Without `..`, a link keeps the name that the user knows it by."""
    path = Path(os.path.expanduser(path))
    return Path(os.path.realpath(path)) if ".." in path.parts else path.absolute()


def comparable(name: str) -> str:
    """Returns a form in which the names that Windows or macOS take for one file are equal."""
    return unicodedata.normalize("NFC", name).casefold()


def _walk(root: Path, output: Path) -> Iterator[Path]:
    seen: set[Path] = set()
    waiting = [root]
    links: list[Path] = []  # taken last, so that what is reached twice goes by its real name
    while waiting or links:
        path = waiting.pop() if waiting else links.pop(0)
        real = Path(os.path.realpath(path))
        if not os.path.isdir(path):
            if path.suffix.lower() in SCENE_SUFFIXES and not (real.is_relative_to(output) and is_output(real)):
                yield path
        elif real not in seen and (path == root or not _leads_out(real, root, output)):
            seen.add(real)
            entries = _visible_entries(path)
            links += (entry for entry in entries if entry.is_symlink())
            waiting += (entry for entry in reversed(entries) if not entry.is_symlink())


def _leads_out(folder: Path, root: Path, output: Path) -> bool:
    """Tells whether this is the output folder, or a link back to a folder above the input."""
    root = root.resolve()
    return root.is_relative_to(folder) or (folder.is_relative_to(output) and not root.is_relative_to(output))


def _visible_entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith(".") and path.name != "__MACOSX")
    except OSError as error:
        raise UsageError(f"Cannot read the folder {folder}: {error.strerror}.") from None


def _distinct(stems: dict[Path, Path]) -> dict[Path, Path]:
    for qualifier in _QUALIFIERS:
        claims = Counter(map(_claim, stems.values()))
        kinds = Counter((_claim(stem), qualifier(path)) for path, stem in stems.items())
        for path, stem in stems.items():
            if claims[_claim(stem)] > kinds[_claim(stem), qualifier(path)]:
                stems[path] = stem.with_name(f"{stem.name}_{qualifier(path)}")
    taken: set[str] = set()
    for path in sorted(stems):
        stem, number = stems[path], 1
        while _claim(stems[path]) in taken:
            number += 1
            stems[path] = stem.with_name(f"{stem.name}_{number}")
        taken.add(_claim(stems[path]))
    return stems


def _claim(stem: Path) -> str:
    return comparable(str(stem)).removesuffix(".lightmap")  # the scene `a` also writes `a.lightmap.obj`
