"""Failures that a user can act on. They are shown as one message, with no traceback."""


class DrawlessError(Exception):
    """A scene cannot be processed."""

    exit_status = 1


class UsageError(DrawlessError):
    """An option or a setting is wrong, whatever the scene."""

    exit_status = 2


def cause_of(error: RuntimeError) -> str:
    """The message alone, from the error of one of Blender's operators, which may hold a whole traceback."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
    return lines[-1].removeprefix("Error: ").rstrip(". ")
