"""The command line of `drawless view`."""

import argparse
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

from ..errors import DrawlessError, UsageError
from ..viewer.server import Server, file_within
from ..viewer.three_fetching import MODULE, fetch_three
from .terminal import say, shown


def view(argv: list[str]) -> int:
    """Serves the level until it is interrupted, and returns the exit status."""
    parser = argparse.ArgumentParser("drawless view", description="Opens a level in the browser, to walk through.")
    parser.add_argument("level", type=Path, metavar="LEVEL.glb")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="the port to listen on (default: a free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--three", type=Path, metavar="DIR",
                        help="a folder with the npm package of three.js (default: fetch one, once)")
    arguments = parser.parse_args(argv)
    level, three = arguments.level, arguments.three
    if level.suffix.lower() != ".glb":
        raise UsageError(f"{shown(level)} is no .glb file. Export one with --engine three.")
    if not file_within(level.parent, level.name):
        raise UsageError(f"{shown(level)} is missing, unreadable, hidden, or a link that leads out of its folder.")
    if three and not (three / MODULE).is_file():
        raise UsageError(f"{shown(three)} is not the package of three.js: it has no {MODULE}.")
    three = three or fetch_three()
    try:
        server = Server(level, three, arguments.port)
    except (OSError, OverflowError) as error:
        raise DrawlessError(f"Cannot listen on port {arguments.port}: {str(error).rstrip('.')}.") from error
    with server, suppress(KeyboardInterrupt):
        say(f"{shown(level)} is at {server.url}\nPress Ctrl-C to stop.")
        if not arguments.no_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        server.serve_forever()
    return 0
