"""The libraries that decode compressed glTF. Each is imported when a file first needs it."""

import importlib
import importlib.util
from collections.abc import Callable
from types import ModuleType

from .errors import DrawlessError

# A worker sets this to ask its runner, which has the user's pip and a console.
fetcher: Callable[[str, str, str], object] | None = None


def codec(name: str) -> ModuleType:
    """The module of this name, as it is installed or bundled. Else it is fetched, except by the extension."""
    try:
        if not importlib.util.find_spec(name) and importlib.util.find_spec(f"{__package__}.codec_fetching"):
            from .codec_fetching import add_to_path, fetch

            add_to_path(name, fetcher or fetch)
        return importlib.import_module(name)
    except (ImportError, OSError) as error:
        raise DrawlessError(f"The file is compressed, and needs the {name} library, which this installation "
                            f"lacks for this system and Python ({error}). Export it without compression.") from error
