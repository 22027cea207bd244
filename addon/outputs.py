"""The files of one scene, written whole or not at all."""

import contextlib
import filecmp
import hashlib
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from types import TracebackType

from .errors import DrawlessError
from .locks import locked

STAGED_PREFIX = ".drawless-"
PATIENCE_SECONDS = 3.0  # for a virus scanner to let go of a file, or another run to finish an index


class Outputs:
    """Stages files under hidden names in the output folder, and moves them into place when the block ends well.

    `stem` is the folder and the scene's name: `out/street` gives `out/street.glb`. `root` is the run's output
    folder, for files that its scenes share.
    """

    def __init__(self, stem: Path, protected: Iterable[Path] = (), root: Path | None = None) -> None:
        self.folder = stem.parent.absolute()
        self.root = (root or stem.parent).absolute()
        self.name = stem.name
        self._prefix = _staged_prefix(stem)
        self._protected: set[tuple[int, int]] = set()
        self._staged: dict[Path, Path] = {}
        self._exact: dict[Path, Path] = {}
        self._spared: set[Path] = set()
        self.retired: set[Path] = set()
        self._claim = contextlib.ExitStack()
        self.protect(protected)

    @property
    def paths(self) -> list[Path]:
        return list(self._staged)

    def path(self, suffix: str) -> Path:
        """Returns a file's final path. The suffix may lead into a folder: `.textures/brick.png`."""
        return self.folder / f"{self.name}{suffix}"

    def protect(self, sources: Iterable[Path]) -> None:
        """Refuse from now on to replace these files, under any of their names."""
        self._protected.update(_identity(source) for source in sources if os.path.exists(source))

    def check(self, path: Path) -> None:
        if os.path.isdir(path):
            raise DrawlessError(f"Cannot write {path}: it is a folder.")
        if os.path.exists(path) and _identity(path) in self._protected:
            raise DrawlessError(f"Writing {path} would replace an input. Choose another output folder.")

    def stage(self, path: Path, *, unless_equal: bool = False) -> Path:
        """Returns a temporary file to write, which later becomes `path`.

        It lies in the output folder, so relative paths hold. With `unless_equal`, an existing file with the same
        content is not touched.
        """
        self.check(path)
        if unless_equal:
            self._spared.add(path)
        return self._staged.setdefault(path, self.folder / f"{self._prefix}{secrets.token_hex(8)}{path.suffix}")

    def retire(self, path: Path) -> None:
        """Marks an earlier run's file for removal once the new files are in place. An input is never removed."""
        if path.is_file() and _identity(path) not in self._protected:
            self.retired.add(path)

    def staged(self, path: Path) -> Path:
        """Returns the temporary file that was written for `path`, to read back before the block ends."""
        return self._staged[path]

    def stage_exact(self, path: Path) -> Path:
        """Returns a temporary file for the uncompressed version of `path`. It exists until the block ends."""
        return self._exact.setdefault(path, self.staged(path).with_suffix(f".exact{path.suffix}"))

    def exact(self, path: Path) -> Path:
        """Returns the uncompressed version of `path` if one was staged, or else the staged file."""
        return self._exact.get(path) or self.staged(path)

    def discard(self) -> None:
        """Drop what was staged so far."""
        self._staged.clear()
        self._exact.clear()
        self.retired.clear()
        _clear(self.folder / self.name)

    def __enter__(self) -> "Outputs":
        prepare_folder(self.folder)
        try:
            self._claim.enter_context(_claimed(self.folder / self.name))
        except OSError as error:
            raise _unwritable(self.folder, error) from error
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if error is None:
                self._commit()
            elif isinstance(error, OSError):
                raise _unwritable(self.folder, error) from error
        finally:
            self._claim.close()

    def _commit(self) -> None:
        try:
            for step, paths in ((self._check_free, [*self._staged, *self.retired]), (self._replace, self._staged),
                                (Path.unlink, self.retired)):
                for path in paths:
                    _patiently(partial(step, path), PermissionError)
        except PermissionError as error:
            raise DrawlessError(f"Cannot replace {path}: another program has it open, or it is read-only.") from error
        except OSError as error:
            raise _unwritable(self.folder, error) from error

    def _check_free(self, path: Path) -> None:
        """Fails if the file is open elsewhere, before any is replaced. Windows refuses even to rename it to itself."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not self._is_spared(path):
            path.replace(path)

    def _replace(self, path: Path) -> None:
        if not self._is_spared(path):
            self._staged[path].replace(path)

    def _is_spared(self, path: Path) -> bool:
        return path in self._spared and path.is_file() and filecmp.cmp(self._staged[path], path, shallow=False)


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError as error:
        raise DrawlessError(f"Cannot write to {folder}: it is a file, not a folder.") from error
    except OSError as error:
        raise _unwritable(folder, error) from error
    if not os.access(folder, os.W_OK):
        raise DrawlessError(f"Cannot write to {folder}: it is read-only.")


def remove_staged(stem: Path) -> None:
    """Remove the unfinished files that a killed run left of one scene, unless another run is writing that scene."""
    with contextlib.suppress(OSError, DrawlessError), _claimed(stem):
        pass


def abandon(stem: Path) -> None:
    """Remove this run's own unfinished files, for a process that ends without leaving its `Outputs`."""
    _clear(stem)
    with contextlib.suppress(OSError):
        _lock_of(stem).unlink()


@contextlib.contextmanager
def _claimed(stem: Path) -> Iterator[None]:
    """Locks a scene's output against other runs, and removes its staged files before and after the block."""
    lock = _lock_of(stem)
    with contextlib.ExitStack() as undo:
        try:
            _patiently(lambda: undo.enter_context(locked(lock)), BlockingIOError)
        except BlockingIOError:
            raise DrawlessError(f"Another run of Drawless ({lock.read_text('utf-8', 'replace')}) is writing {stem}. "
                                "Let it finish, or choose another output folder.") from None
        undo.callback(_clear, stem)
        _clear(stem)
        yield


def _patiently(act: Callable[[], object], passing: type[OSError]) -> object:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(passing):
            return act()
        time.sleep(0.05)
    return act()


def _clear(stem: Path) -> None:
    """Removes only this scene's staged files, since other scenes may be writing to the same folder."""
    with contextlib.suppress(OSError):
        for path in stem.parent.glob(f"{_staged_prefix(stem)}*"):
            path.unlink(missing_ok=True)


def _unwritable(folder: Path, error: OSError) -> DrawlessError:
    # Blender's own errors have no number, and their text may name the cause of an unrelated, earlier failure.
    return DrawlessError(f"Cannot write to {folder}: {error.strerror or 'the write failed; the disk may be full'}.")


def _staged_prefix(stem: Path) -> str:
    return f"{STAGED_PREFIX}{hashlib.sha256(os.fsencode(stem.name)).hexdigest()[:12]}-"


def _lock_of(stem: Path) -> Path:
    return stem.parent / f"{_staged_prefix(stem).rstrip('-')}.lock"


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
