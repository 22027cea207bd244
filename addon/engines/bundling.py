"""Joins a JavaScript file and the modules that it imports by path, since a game copies that one file.

The modules then share a scope: no two may declare the same name, and they import only as `import { names } from`.
"""

import re
import textwrap
from pathlib import Path

MODULES = "modules"  # the folder of those that are never written alone
IMPORT = re.compile(r"^import \{([^}]*)\} from '(.*)';\n", re.MULTILINE)
EXPORT = re.compile(r"^export ", re.MULTILINE)


def bundled(entry: Path) -> str:
    """Returns the entry's opening comment, all outside imports, the modules in import order, and the entry's code."""
    codes: dict[Path, str] = {}
    imported: dict[str, set[str]] = {}

    def add(path: Path) -> None:
        text = path.read_text("utf-8")
        for names, source in IMPORT.findall(text):
            if not source.startswith("./"):
                imported.setdefault(source, set()).update(re.findall(r"\w+", names))
            elif path.parent / source not in codes:
                add(path.parent / source)
        codes[path] = IMPORT.sub("", text).replace("\n\n\n", "\n\n").strip()

    add(entry)
    opening, _, code = codes.pop(entry).partition("\n\n")
    imports = "\n".join(_import_statement(names, source) for source, names in sorted(imported.items()))
    return "\n\n".join([opening, imports, *(EXPORT.sub("", module) for module in codes.values()), code]) + "\n"


def _import_statement(names: set[str], source: str) -> str:
    listed = "\n  ".join(textwrap.wrap(", ".join(sorted(names)), 100))
    return f"import {{ {listed} }} from '{source}';"
