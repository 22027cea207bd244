"""Imports a library of library_table.py when a run first needs it."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from .errors import DrawlessError
from .library_table import LIBRARIES, NPM_PACKAGES

BUNDLED_NPM = Path(__file__).with_name("npm")  # only the extension has this folder

# A worker sets this to ask its runner, which has the user's pip and a console. It takes the arguments of `install`.
installer: Callable[[str, str, str], object] | None = None
extension_folder: Path | None = None  # where Blender lets the extension write. It sets this when it is switched on


def library(module_name: str) -> ModuleType:
    """Imports a library of the table, or one of its modules, such as "PIL.Image".

    A copy that is installed or bundled comes first. Otherwise the pinned version is fetched into the cache folder,
    except by the extension, which may download nothing. Raises DrawlessError if the library cannot be had.
    """
    row = LIBRARIES[module_name.partition(".")[0]]
    try:
        _import_from_purelib(row.module)
        if not importlib.util.find_spec(row.module) and _may_fetch():
            from .library_fetching import add_to_path, install

            add_to_path(row.module, installer or install)
        _reveal_dlls(row.module)
        return importlib.import_module(module_name)
    except (ImportError, OSError) as error:
        raise DrawlessError(f"This needs the {row.distribution} library, which {row.purpose}. This installation "
                            f"lacks it for this system and Python ({error}).") from error


def npm_folder(name: str) -> Path:
    """Returns the files of a row of NPM_PACKAGES. The extension bundles them, and all else fetches them once."""
    row, folder = NPM_PACKAGES[name], BUNDLED_NPM / name
    if _may_fetch():
        from .library_fetching import install
        from .npm_fetching import package_folder

        if not (folder := package_folder(row)).is_dir():
            (installer or install)(name, "any", "any")
    if not folder.is_dir():
        raise DrawlessError(f"This needs npm's {row.package}, which {row.purpose}. This installation lacks it.")
    return folder


def npm_file(name: str, path: str) -> bytes:
    try:
        return (npm_folder(name) / path).read_bytes()
    except OSError as error:
        raise DrawlessError(f"The copy of npm's {NPM_PACKAGES[name].package} is damaged ({error}).") from error


def own_folder(name: str) -> Path | None:
    """Returns a folder for what runs keep. The add-on's own may be read-only, or under version control."""
    if not _may_fetch():
        return extension_folder and extension_folder / name
    from .fetching import cache_folder

    try:
        return cache_folder() / name
    except RuntimeError:  # there is no home folder
        return None


def _may_fetch() -> bool:
    return importlib.util.find_spec(f"{__package__}.library_fetching") is not None


def _import_from_purelib(module: str) -> None:
    """Imports a package that its wheel has in `.data/purelib`, as mini-racer's does. Blender 4.3 leaves it there."""
    if _may_fetch() or importlib.util.find_spec(module):
        return
    for path in (path for folder in sys.path for path in Path(folder).glob(f"*.data/purelib/{module}/__init__.py")):
        if (spec := importlib.util.spec_from_file_location(module, path)) and spec.loader:
            sys.modules[module] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[module])
            return


def _reveal_dlls(module: str) -> None:
    """Lets Windows find the DLLs that a wheel has in `.data/platlib`, as DracoPy's does.

    pip and Blender 5.2 move them beside the module, but Blender 4.3 leaves them in that folder.
    """
    if sys.platform == "win32" and module not in sys.modules and (spec := importlib.util.find_spec(module)):
        for folder in Path(spec.origin or "").parent.glob(f"{module.lower()}-*.data/platlib"):
            os.add_dll_directory(str(folder))
