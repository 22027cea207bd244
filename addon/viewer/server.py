"""Serves a level's files, three.js and the viewer's page to this machine's browser alone."""

import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path, PurePosixPath
from socketserver import ThreadingTCPServer
from urllib.parse import unquote

from ..engines import TEMPLATES
from .level import Level, read_within

LOOPBACK = "127.0.0.1"
PAGE = Path(__file__).with_name("page")
IMAGE_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp"}
# None of the level's files gets one of these, so none of them runs.
OWN_TYPES = {".html": "text/html; charset=utf-8", ".css": "text/css", ".js": "text/javascript",
             ".wasm": "application/wasm"}
HEADERS = {
    "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Cross-Origin-Resource-Policy": "same-origin",
    # A glTF file may name any address.
    "Content-Security-Policy": "connect-src 'self' blob: data:; img-src 'self' blob: data:; frame-ancestors 'none'"}


class Server(ThreadingTCPServer):
    """The level's files are at the root, and the viewer's have names that begin with a dot."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # there it would let two programs have the port

    def __init__(self, level: Level, three: Path, port: int, complain: Callable[[str], object] = str) -> None:
        """`complain` is told why the page could not load the model."""
        self._level, self._lock, self.complain = level, threading.Lock(), complain
        self.own_folders = {".viewer": PAGE, ".three": three, ".drawless": TEMPLATES / "three"}
        super().__init__((LOOPBACK, port), _Handler)
        self.port = self.server_address[1]

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/"

    @property
    def level(self) -> Level:
        with self._lock:
            if self._level.has_changed:
                self._level = Level(self._level.model)
            return self._level


def serve_while_wanted(model: str, three: str) -> None:
    """Runs as the panel's own process. It prints its address, and ends when Blender closes its input or dies."""
    with Server(Level(Path(model)), Path(three), 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(server.url, flush=True)
        sys.stdin.read()
        server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def do_GET(self) -> None:
        server = self.server
        # Another name for this address is another site's, which could then read the files.
        if self.headers.get("Host", "").removesuffix(f":{server.port}") not in (LOOPBACK, "localhost"):
            return self.send_error(HTTPStatus.FORBIDDEN)
        path = unquote(self.path.partition("?")[0]).removeprefix("/") or ".viewer/index.html"
        (first, _, rest), suffix = path.partition("/"), PurePosixPath(path).suffix.lower()
        if path == ".level":
            return self._send(json.dumps(server.level.state).encode(), "application/json")
        if path == ".fault":
            if fault := server.level.fault or server.level.thorough_fault():
                server.complain(fault)
            return self._send(json.dumps(fault).encode(), "application/json")
        if own := server.own_folders.get(first):
            return self._send(read_within(own, rest), OWN_TYPES.get(suffix))
        return self._send(server.level.read(path), IMAGE_TYPES.get(suffix))

    def _send(self, data: bytes | None, kind: str | None) -> None:
        if data is None:
            return self.send_error(HTTPStatus.NOT_FOUND)
        self.send_response(HTTPStatus.OK)
        own = {"Content-Type": kind or "application/octet-stream", "Content-Length": str(len(data))}
        for name, value in (HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
        return None

    def log_message(self, format: str, *args: object) -> None:
        """The page shows what fails."""
