"""Gets check.py and build.py a Blender, even on a machine for which Drawless itself can fetch none."""

import os
import subprocess
import sys
from pathlib import Path

from addon.batch.blender import find_blender
from addon.errors import DrawlessError, UsageError
from addon.fetching import cache_folder, say

UNPACKER = Path(__file__).resolve().parents[1] / ".ci" / "debian-blender"


def any_blender() -> list[str]:
    """Returns the command that starts Blender. As root on Linux, the last resort is to unpack Debian's."""
    try:
        return find_blender()
    except UsageError:  # BLENDER names a wrong program
        raise
    except DrawlessError as error:
        if sys.platform != "linux" or os.geteuid() != 0 or os.environ.get("DRAWLESS_ALLOW_APT", "1") != "1":
            raise
        say(f"{error.__cause__} Trying Debian's package.")
        answer = subprocess.run(["bash", UNPACKER, cache_folder()], stdout=subprocess.PIPE, text=True)
        if answer.returncode:
            raise
        return [answer.stdout.strip()]
