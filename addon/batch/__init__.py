"""Runs many scenes from outside Blender. It needs the standard library alone; a cluster needs `distributed`."""

from ..errors import DrawlessError, UsageError
from ..model.jobs import Job, Result
from .runner import run

__all__ = ["DrawlessError", "Job", "Result", "UsageError", "run"]
