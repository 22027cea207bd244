"""Serves a level's folder, three.js and the viewer's page to this machine's browser alone."""

import json
import os
import shutil
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from urllib.parse import unquote

from ..engines import TEMPLATES

LOOPBACK = "127.0.0.1"
PAGE = Path(__file__).with_name("page")
IMAGE_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp"}
# Nothing from the level's folder gets one of these, so nothing there runs.
OWN_TYPES = {".html": "text/html; charset=utf-8", ".js": "text/javascript", ".wasm": "application/wasm"}
HEADERS = {
    "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Cross-Origin-Resource-Policy": "same-origin",
    # A glTF file may name any address.
    "Content-Security-Policy": "connect-src 'self' blob: data:; img-src 'self' blob: data:; frame-ancestors 'none'"}


class Server(ThreadingTCPServer):
    """The level's folder is at the root, but for its hidden files. That leaves names with a dot for the viewer's."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # there it would let two programs have the port

    def __init__(self, level: Path, three: Path, port: int) -> None:
        self.level = level
        self.own_folders = {".viewer": PAGE, ".three": three, ".drawless": TEMPLATES / "three"}
        super().__init__((LOOPBACK, port), _Handler)
        self.port = self.server_address[1]

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/"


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
        if path == ".level":
            self._send_headers("application/json", len(name := json.dumps(server.level.name).encode()))
            self.wfile.write(name)
            return None
        first, _, rest = path.partition("/")
        if own := server.own_folders.get(first):
            return self._send_file(own, rest, OWN_TYPES)
        return self._send_file(server.level.parent, path, IMAGE_TYPES)

    def _send_file(self, folder: Path, name: str, types: dict[str, str]) -> None:
        if not (path := file_within(folder, name)):
            return self.send_error(HTTPStatus.NOT_FOUND)
        with path.open("rb") as file:
            self._send_headers(types.get(path.suffix.lower(), "application/octet-stream"), path.stat().st_size)
            return shutil.copyfileobj(file, self.wfile)

    def _send_headers(self, kind: str, size: int) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in (HEADERS | {"Content-Type": kind, "Content-Length": str(size)}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """The page shows what fails."""


def file_within(folder: Path, name: str) -> Path | None:
    """None for what cannot be read, is hidden, or lies outside once links are followed."""
    if Path(name).anchor:  # on Windows, even resolving it could ask another machine
        return None
    with suppress(OSError, ValueError, RuntimeError):  # a name that no file can have, or links in a circle
        parts = (path := (folder / name).resolve()).relative_to(folder.resolve()).parts
        if not any(part.startswith(".") for part in parts) and path.is_file() and os.access(path, os.R_OK):
            return path
    return None
