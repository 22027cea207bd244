"""Gives the `bpy` module the part of Blender's command line that Drawless and its tests use. It runs as a script."""

import runpy
import sys
import traceback

import bpy

# The module always runs in the background, on factory settings, and runs no scripts embedded in files.
IMPLIED = {"-b", "--background", "--factory-startup", "-Y", "--disable-autoexec", "-noaudio", "-q", "--quiet"}


def main(arguments: list[str]) -> int:
    """Acts on the arguments in order, as Blender does. Scripts find their own in `sys.argv`, after `--`."""
    exit_code = 0
    words = iter(arguments[:arguments.index("--")] if "--" in arguments else arguments)
    for word in words:
        try:
            match word:
                case "-v" | "--version":
                    print(f"Blender {bpy.app.version_string}")
                case "--python-exit-code":
                    exit_code = int(next(words))
                case "-t" | "--threads":
                    next(words)
                case "-P" | "--python":
                    runpy.run_path(next(words), run_name="__main__")
                case "--python-expr":
                    exec(next(words), {"__name__": "__main__"})
                case _ if not word.startswith("-"):
                    bpy.ops.wm.open_mainfile(filepath=word, use_scripts=False)
                case _ if word not in IMPLIED:
                    print(f"The bpy module cannot do {word}. Set BLENDER to a full Blender.", file=sys.stderr)
                    return 2
        except Exception:
            traceback.print_exc()
            if exit_code or not word.startswith("-"):
                return exit_code or 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
