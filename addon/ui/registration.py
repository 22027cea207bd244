"""Switching the add-on on and off. A module of this folder takes part by having `CLASSES`.

What else it adds to Blender goes into its `attach(undo)`, together with the call that takes it away.
"""

import pkgutil
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path

import bpy

from .. import libraries

_undo = ExitStack()


def register() -> None:
    with suppress(ValueError):  # a checkout is no extension
        libraries.extension_folder = Path(bpy.utils.extension_path_user(libraries.__package__ or ""))
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    names.sort(key=lambda name: name != "panels")  # others may hang their panels under those
    with ExitStack() as undo:
        for module in (import_module(f".{name}", __package__) for name in names):
            for each in getattr(module, "CLASSES", ()):
                bpy.utils.register_class(each)
                undo.callback(bpy.utils.unregister_class, each)
            if hasattr(module, "attach"):
                module.attach(undo)
        undo.callback(bpy.utils.unregister_cli_command, bpy.utils.register_cli_command("drawless", _command))
        _undo.push(undo.pop_all())


def unregister() -> None:
    _undo.close()


def _command(argv: list[str]) -> int:
    from ..batch.cli import run_alone

    run_alone(argv, "blender -c drawless")
