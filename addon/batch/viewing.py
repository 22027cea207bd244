"""The command line of `drawless view`."""

import argparse
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

from ..errors import DrawlessError, UsageError
from ..libraries import npm_folder
from ..viewer.level import Level
from ..viewer.server import Server
from .terminal import complain, say, shown

MODULE = "build/three.module.js"


def view(argv: list[str]) -> int:
    """Serves the level until it is interrupted, and returns the exit status."""
    parser = argparse.ArgumentParser("drawless view", description="Opens a level in the browser, to walk through.")
    parser.add_argument("level", type=Path, metavar="LEVEL.glb")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="the port to listen on (default: a free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--three", type=Path, metavar="DIR",
                        help="a folder with the npm package of three.js (default: fetch one, once)")
    arguments = parser.parse_args(argv)
    model, three = arguments.level, arguments.three
    if model.suffix.lower() != ".glb":
        raise UsageError(f"{shown(model)} is no .glb file. Export one with --engine three.")
    if (level := Level(model)).fault:
        raise UsageError(f"{shown(model)}: {level.fault} {level.state['notice']}".rstrip())
    if three and not (three / MODULE).is_file():
        raise UsageError(f"{shown(three)} is not the package of three.js: it has no {MODULE}.")
    try:
        three = three or npm_folder("viewer-three")
    except DrawlessError as error:
        raise DrawlessError(f"{error} Name a copy of the package with --three.") from error
    try:
        server = Server(level, three, arguments.port, lambda fault: complain(f"{shown(model)}: {fault}"))
    except (OSError, OverflowError) as error:
        raise DrawlessError(f"Cannot listen on port {arguments.port}: {str(error).rstrip('.')}.") from error
    with server, suppress(KeyboardInterrupt):
        say(f"{shown(model)} is at {server.url}\nThe page follows each new export. Press Ctrl-C to stop.")
        if notice := level.state["notice"]:
            complain(notice, "Warning")
        if not arguments.no_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        server.serve_forever()
    return 0
