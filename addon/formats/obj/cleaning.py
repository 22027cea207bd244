"""Rewrites an OBJ file and its material libraries, as other programs save them, into the form that Blender reads.

Its importer passes over what it cannot read, and would give other geometry or colours with no error.
"""

import os
import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ...errors import DrawlessError
from ..readable import content_fault

LIBRARY = "materials.mtl"  # the name by which the cleaned OBJ knows the cleaned MTL

_MTL_KEYWORDS = {word.lower(): word for word in (
    "newmtl", "illum", "Ka", "Kd", "Ke", "Ks", "Ns", "Ni", "Tf", "Tr", "d", "Pr", "Pm", "Ps", "Pc", "Pcr", "aniso",
    "anisor", "map_Ka", "map_Kd", "map_Ke", "map_Ks", "map_Ns", "map_d", "map_Pr", "map_Pm", "map_Ps", "map_Bump",
    "map_refl", "bump", "refl", "norm")}
_TEXTURE_KEYWORDS = ("map_", "bump", "refl", "norm")
_TEXTURE_OPTIONS = re.compile(r"(?:-(?:type|imfchan)\s+\S+\s+|-[a-z]+\s+(?:(?:[-+\d.,e]+|on|off)\s+){1,3})*")
# These start with a line break, not with ^, since that is searched for many times faster.
_MTLLIB = re.compile(r"\n[ \t]*mtllib[ \t]+([^\n]*)")
_NAME = re.compile(r"\n[ \t]*(o|g|usemtl|mtllib)[ \t]+([^\n]*)")
_GROUP = re.compile(r"\n[ \t]*g[ \t]+([^\n]*)")
_COMMA = re.compile(r"\n[ \t]*v[tn]?[ \t][^#,\n]*,[^\n]*")
_NOT_ASCII = re.compile(r"\n[ \t]*(?:v[tn]?|f)(?=\s)[^#\n\x80-\U0010ffff]*+[^#\n][^\n]*")
_NUMBER = r"[ \t]++(?:\\\n[ \t]*+)?+[-+]?+(?:[\d.]++(?:[eE][-+]?\d++)?+|(?i:nan|inf)[\w()]*+)(?![^\s#\\])"
_NO_POSITION = re.compile(rf"\n[ \t]*+v(?=\s)(?!(?:{_NUMBER}){{3}})[^\n]*")
_WINDOWS_NAN = re.compile(r"(?<=[ \t])[-+]?1\.#(?:[QS]NAN|IN[DF]|[IJQR])\w*(?:[-+]\d+)?")  # as its printf writes them
_COLOUR = re.compile(r"(\n[ \t]*+v[ \t]++\S++[ \t]++\S++[ \t]++\S++)((?:[ \t]++[-\d.e]++){3,4})")
_UNDECODED = re.compile("[\udc80-\udcff]")


class Cleaned(NamedTuple):
    obj: str
    mtl: str  # all libraries in one, with the absolute path of each texture
    warnings: list[str]
    faces: int
    names_objects: bool  # if not, its groups are its objects, as Maya and 3ds Max write them
    groups: dict[str, tuple[str, str]]  # by the name that one has in `obj`: its object's name, and its own


def cleaned(path: Path) -> Cleaned:
    text, lines, warnings = _text_of(path), [], []
    if found := "," in text and _COMMA.search(text):
        raise _commas(path, found[0])
    if found := not text.isascii() and _NOT_ASCII.search(text):
        raise DrawlessError(f"{path.name} has a character that belongs in no number: {found[0].strip()[:80]!a}.")
    if "\nsurf " in text:
        warnings.append(f"{path.name} has free-form surfaces, which Blender does not read. Export them as polygons.")
    _check_end(text)
    text = _WINDOWS_NAN.sub("nan", text) if "1.#" in text else text
    if found := _NO_POSITION.search(text):
        raise DrawlessError(f"{path.name} has a vertex without three numbers: {found[0].strip()[:80]!r}.")
    text = _with_unit_colours(text)
    names = dict.fromkeys(_NAME.findall(text))
    for name in names:
        _check_decoded(path, " ".join(name))
    for library, is_named in _libraries(path, text).items():
        if os.path.exists(library) and not library.is_dir():
            lines += _statements(library)
        elif is_named:
            warnings.append(f"The material library {library.name} is missing.")
    defined = {line.removeprefix("newmtl ") for line in lines if line.startswith("newmtl ")}
    used = {name.strip() for keyword, name in names if keyword == "usemtl"} - {"", "(null)", "None"}
    if lacking := sorted(used - defined):
        warnings.append(f"No material library defines {', '.join(lacking)}, so faces with these materials are grey.")
    text, groups = _groups_as_objects(text) if {"o", "g"} <= {keyword for keyword, _ in names} else (text, {})
    return Cleaned(f"mtllib {LIBRARY}{_MTLLIB.sub('', text)}\n", "\n".join([*lines, ""]), warnings,
                   text.count("\nf ") + text.count("\nf\t"), any(keyword == "o" for keyword, _ in names), groups)


def material_libraries(path: Path) -> list[Path]:
    """Returns the MTL files that an OBJ file uses, also those that are missing."""
    return list(_libraries(path, _text_of(path)))


def _text_of(path: Path) -> str:
    """Returns a file's text after a line break. Bytes that are not UTF-8 stay, since in a comment they are harmless."""
    try:
        text = path.read_text("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise DrawlessError(f"Cannot read {path.name}: {error.strerror}.") from error
    if text and (fault := content_fault(text[:64].encode(errors="replace"))):
        raise DrawlessError(f"{path.name} {fault}.")
    if "\0" in text[:64]:
        raise DrawlessError(f"{path.name} is in UTF-16, or is no text. Save it as UTF-8.")
    return "\n" + text.replace("\n\ufeff", "\n")  # files that were joined have a byte order mark each


def _groups_as_objects(text: str) -> tuple[str, dict[str, tuple[str, str]]]:
    """Makes an object of each group in an object that has several, since Blender reads only one kind of name.

    Groups that only repeat their object's name or their material's say nothing, and stay as they are.
    """
    first, *blocks = re.split(r"(?=\n[ \t]*o[ \t])", text)
    groups: dict[str, tuple[str, str]] = {}
    for number, block in enumerate(blocks):
        (_, owner), *others = ((keyword, name.strip()) for keyword, name in _NAME.findall(block))
        idle = {"", "default", "off", "(null)", *(name for keyword, name in others if keyword == "usemtl")}
        own = {name for keyword, name in others if keyword == "g"}
        if len(own) > 1 and any(name not in idle and not name.startswith(f"{owner}_") for name in own):
            pieces = _GROUP.split(block)
            for place in range(1, len(pieces), 2):
                groups[stand_in := f"~group {len(groups)}"] = owner, pieces[place].strip() or owner
                pieces[place] = f"\no {stand_in}"
            blocks[number] = "".join(pieces)
    return "".join([first, *blocks]), groups


def _with_unit_colours(text: str) -> str:
    """Scales vertex colours from 0..255, as scanners write them, to the 0..1 that Blender expects."""
    values = {value for found in _COLOUR.finditer(text) for value in found[2].split()[:3]}
    if not all(re.fullmatch(r"\d+(\.0*)?", value) for value in values) or max(map(float, values), default=0) <= 1:
        return text
    shares = {value: f" {float(value) / 255:.7f}" for value in values}
    return _COLOUR.sub(lambda found: found[1] + "".join(shares[value] for value in found[2].split()[:3]), text)


def _libraries(path: Path, text: str) -> dict[Path, bool]:
    """Maps each library to whether the OBJ names it. Blender also reads the MTL that has the OBJ's own name."""
    named = []
    for line in filter(None, dict.fromkeys(_MTLLIB.findall(text))):
        whole = _find(line, path.parent)
        parts = re.findall(r'(?i)"[^"]+"|\S.*?\.mtl(?=\s|$)', line)
        named += [_find(part, path.parent) for part in parts] if parts and not os.path.exists(whole) else [whole]
    return {library: library in named for library in (*named, _find(f"{path.stem}.mtl", path.parent))}


def _statements(library: Path) -> list[str]:
    statements = []
    for line in re.sub(r"(?m)^[ \t]*#.*", "", _text_of(library)).split("\n"):
        word, *rest = line.split(maxsplit=1) or [""]
        if not (keyword := _MTL_KEYWORDS.get(word.lower())):
            continue
        values = "".join(rest).strip()
        values = values if keyword == "newmtl" else re.sub(r"\s+#(\s.*)?$", "", values)
        _check_decoded(library, f"{keyword} {values}")
        options = _TEXTURE_OPTIONS.match(values) if keyword.startswith(_TEXTURE_KEYWORDS) else None
        if keyword != "newmtl" and "," in (options[0] if options else values.partition("#")[0]):
            raise _commas(library, line)
        if options and values[options.end():]:
            values = options[0] + _find(values[options.end():], library.parent).as_posix()
        elif keyword in ("Ka", "Kd", "Ke", "Ks") and len(values.split()) == 1:  # a grey
            values = " ".join([values] * 3)
        statements.append(f"{keyword} {values}")
    return [each for material in _materials(statements) for each in _with_opacity(material)]


def _materials(statements: list[str]) -> list[list[str]]:
    starts = [number for number, each in enumerate(statements) if each.startswith("newmtl ")]
    return [statements[start:end] for start, end in pairwise([*starts, len(statements)])]


def _with_opacity(material: list[str]) -> list[str]:
    """Adds `d`, which Blender reads, where there is only its opposite `Tr`. Some exporters mean opaque by `Tr 1`."""
    values = dict(each.split(" ", 1) for each in material)
    if "d" not in values and re.fullmatch(r"0?\.\d+", values.get("Tr", "")):
        return [*material, f"d {1 - float(values['Tr'])}"]
    return material


def _find(name: str, folder: Path) -> Path:
    """Finds a file in any letter case, at its path or else in `folder`: exporters write their own machine's paths."""
    written = Path(name.strip().strip('"').replace("\\", "/"))
    return next(filter(os.path.exists, (_in_any_case(folder.absolute() / each) for each in (written, written.name))),
                folder.absolute() / written)


def _in_any_case(path: Path) -> Path:
    if os.path.exists(path) or path.parent == path:
        return path
    folder = _in_any_case(path.parent)
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    return folder / next((name for name in names if name.casefold() == path.name.casefold()), path.name)


def _check_decoded(path: Path, line: str) -> None:
    if _UNDECODED.search(line):
        shown = _UNDECODED.sub("?", line)
        raise DrawlessError(f"{path.name} is not in UTF-8, but perhaps in a Windows code page: {shown!r}. "
                            "Save it as UTF-8.")


def _commas(path: Path, line: str) -> DrawlessError:
    return DrawlessError(f"{path.name} needs decimal points, and has commas: {line.strip()[:80]!r}. "
                         "Export it again with English number formats.")


def _check_end(text: str) -> None:
    """Refuses a file that ends within a line. OBJ has no end mark, so no other cut can be noticed."""
    keyword, *values = text[text.rfind("\n"):].partition("#")[0].split() or [""]
    whole_face = len(values) >= 3 and values[0].count("/") == values[-1].count("/") and values[-1][-1:].isdigit()
    if keyword in ("v", "vt", "vn") or (keyword == "f" and not whole_face):
        raise DrawlessError("The file is cut short: it ends in the middle of a mesh.")
