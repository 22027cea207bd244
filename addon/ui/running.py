"""Long work from a button: progress, Esc, and errors as reports. From a script it simply runs to its end."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import bpy
from bpy.types import Context, Event

from ..blender.temporary import indirect_links_kept
from ..errors import DrawlessError
from ..model.progress import Progress
from .choices import scope_problem, viewpoint_problem

SECONDS_BETWEEN_REDRAWS = 0.1  # within a step, since a redraw may take longer than a part of it does

Work = Generator[Progress, None, str]  # returns what the status bar says


class Stepped:
    """A base for operators. `steps` must clean up after itself when it is closed or fails."""

    progress: Progress | None = None  # of the operator that is running, for the panel
    report: Any
    poll_message_set: Any
    bl_options: set[str]

    def steps(self, context: Context) -> Work:
        raise NotImplementedError

    @classmethod
    def problem(cls, context: Context) -> str:
        """Why the button is disabled."""
        return scope_problem(context.scene) or viewpoint_problem(context.scene)

    @classmethod
    def poll(cls, context: Context) -> bool:
        problem = "Drawless is at work. Esc stops it" if Stepped.progress else cls.problem(context)
        if problem:
            cls.poll_message_set(problem)
        return not problem

    def execute(self, context: Context) -> set[str]:
        self._work = self._whole_work()
        return self._advance(math.inf)

    def invoke(self, context: Context, event: Event) -> set[str]:
        return self.start(context)

    def start(self, context: Context) -> set[str]:
        if bpy.app.background:
            return Stepped.execute(self, context)
        manager = context.window_manager
        self._work = self._whole_work()
        self._cleanup = ExitStack()
        self._cleanup.callback(self._show, None)
        self._cleanup.callback(manager.event_timer_remove, manager.event_timer_add(0.01, window=context.window))
        self._cleanup.callback(self._work.close)
        self._show((0.0, "Starting"))
        manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        """No event passes through: the scene must not change between two steps."""
        outcome = {"RUNNING_MODAL"}
        try:
            if event.type == "ESC":
                self.report({"INFO"}, "Stopped. Nothing was changed")
                outcome = {"CANCELLED"}
            elif event.type == "TIMER":
                outcome = self._advance(SECONDS_BETWEEN_REDRAWS)
        except BaseException:
            self._cleanup.close()
            raise
        if outcome != {"RUNNING_MODAL"}:
            self._cleanup.close()
        return outcome

    def cancel(self, context: Context) -> None:
        """Blender calls this when the window or the file closes, and also when a file browser is dismissed."""
        if hasattr(self, "_cleanup"):
            self._cleanup.close()

    def _whole_work(self) -> Work:
        with _object_mode(stay=(edits := "UNDO" in self.bl_options)), nullcontext() if edits else indirect_links_kept():
            return (yield from self.steps(bpy.context))

    def _advance(self, seconds: float) -> set[str]:
        until = time.monotonic() + seconds
        try:
            progress = next(self._work)
            while time.monotonic() < until and not _is_news(progress):
                progress = next(self._work)
        except StopIteration as finished:
            self.report({"INFO"}, finished.value)
            return {"FINISHED"}
        except DrawlessError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self._show(progress)
        return {"RUNNING_MODAL"}

    @staticmethod
    def _show(progress: Progress | None) -> None:
        Stepped.progress = progress
        if workspace := bpy.context.workspace:
            workspace.status_text_set(progress and f"Drawless: {progress[1]} ({progress[0]:.0%}). Esc stops it")
        redraw("UI")  # the 3D view itself may take long to draw


def _is_news(progress: Progress) -> bool:
    """Whether the panel names another step. That may be a long one, so it is shown, and Esc is heard, before it."""
    return Stepped.progress is not None and Stepped.progress[1].partition(":")[0] != progress[1].partition(":")[0]


@contextmanager
def _object_mode(stay: bool) -> Iterator[None]:
    """Goes back to the user's mode, unless `stay` is set and all went well: undo needs Object Mode."""
    active = bpy.context.view_layer.objects.active
    mode: Any = active.mode if active else "OBJECT"
    if mode == "OBJECT":
        yield
        return
    bpy.ops.object.mode_set(mode="OBJECT")
    with ExitStack() as back:
        back.callback(bpy.ops.object.mode_set, mode=mode)
        yield
        if stay:
            back.pop_all()


def redraw(*region_types: str) -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type in region_types:
                    region.tag_redraw()
