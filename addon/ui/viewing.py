"""Opens the last export in the browser: its report, or the level itself.

The viewer's server is a process of its own, since an extension may leave no thread running.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import bpy
from bpy.types import Context, Operator

from ..errors import DrawlessError
from ..libraries import npm_folder
from ..pages.scene import PAGE_SUFFIX
from ..viewer.level import Level
from .last_export import last_export

LAUNCH = Path(__file__).parents[1] / "launch.py"
SERVE = ("import runpy, sys; "
         "runpy.run_path(sys.argv[1])['load']('viewer.server').serve_while_wanted(*sys.argv[2:])")

_servers: dict[Path, tuple[subprocess.Popen[str], str]] = {}  # by the model, each with its address


class DRAWLESS_OT_view(Operator):
    """Walk through the last export in your browser. The page follows each new export"""

    bl_idname = "drawless.view"
    bl_label = "View in Browser"

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Export a GLB first")
        return bool((last := last_export(context.scene)) and "glb" in last.formats)

    def execute(self, context: Context) -> set[str]:
        last = last_export(context.scene)
        assert last
        try:
            url = address_of(Path(f"{last.stem}.glb"))
        except DrawlessError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        _open(url)
        self.report({"INFO"}, f"The level is at {url}")
        return {"FINISHED"}


class DRAWLESS_OT_open_report(Operator):
    """Open the last export's report in your browser"""

    bl_idname = "drawless.open_report"
    bl_label = "Open Report"

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Export first")
        return last_export(context.scene) is not None

    def execute(self, context: Context) -> set[str]:
        last = last_export(context.scene)
        assert last
        if not (page := Path(last.stem + PAGE_SUFFIX)).is_file():
            self.report({"ERROR"}, f"{page} is gone. Export again.")
            return {"CANCELLED"}
        _open(page.as_uri())
        return {"FINISHED"}


def address_of(model: Path) -> str:
    """Starts a server for the model, unless one runs. It lasts until the add-on is switched off or Blender ends."""
    if (level := Level(model)).fault:
        raise DrawlessError(f"{model.name}: {level.fault} {level.state['notice']}".rstrip())
    if model not in _servers or _servers[model][0].poll() is not None:
        # It writes no bytecode into the add-on's folder, and finds the libraries that Blender has installed.
        command = [sys.executable, "-B", "-P", "-c", SERVE, str(LAUNCH), str(model), str(npm_folder("viewer-three"))]
        try:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                       env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                                       creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0))
        except OSError as error:
            raise DrawlessError(f"Cannot start the viewer with {sys.executable}: {error.strerror}.") from error
        assert process.stdout
        if not (url := process.stdout.readline().strip()):
            process.communicate()
            raise DrawlessError("The viewer did not start. The system console says why.")
        _servers[model] = process, url
    return _servers[model][1]


def _open(url: str) -> None:
    if not bpy.app.background:
        bpy.ops.wm.url_open(url=url)


def _stop_servers() -> None:
    while _servers:
        _servers.popitem()[1][0].communicate()


CLASSES = (DRAWLESS_OT_view, DRAWLESS_OT_open_report)


def attach(undo: ExitStack) -> None:
    undo.callback(_stop_servers)
