"""Runs inside Blender's window for test_window.py, and answers the Python expressions that it sends."""

import json
import runpy
import sys
import traceback
from pathlib import Path

import bpy

FOLDER = Path(sys.argv[-1])
runpy.run_path(str(Path(__file__).parents[2] / "addon" / "launch.py"))["load"]("ui.registration").register()
running = sys.modules["drawless.ui.running"]
operators = sys.modules["drawless.ui.operators"]
findings = sys.modules["drawless.ui.findings"]
calls = {}  # for each panel, how many functions its last redraw called
bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
bpy.context.preferences.view.smooth_view = 0  # panels open at once
bpy.context.preferences.system.viewport_aa = "OFF"


def window():
    return bpy.context.window_manager.windows[0]


def viewport():
    """Or the file browser, which takes its place."""
    return next(area for area in window().screen.areas if area.type in ("VIEW_3D", "FILE_BROWSER"))


def sidebar():
    kind = "UI" if viewport().type == "VIEW_3D" else "TOOL_PROPS"
    return next(region for region in viewport().regions if region.type == kind)


def counted(panel):
    draw = panel.draw

    def counting(self, context):
        events = []
        sys.setprofile(lambda *event: events.append(None))
        try:
            draw(self, context)
        finally:
            sys.setprofile(None)
        calls[panel.__name__] = len(events)

    return counting


def open_every_panel():
    """A script cannot open a panel, but it can register one that starts open under another name."""
    panels = [each for name in ("panels", "outcome", "results", "culling", "render_properties")
              for each in sys.modules[f"drawless.ui.{name}"].CLASSES if issubclass(each, bpy.types.Panel)]
    for panel in panels:
        bpy.utils.register_class(type(f"{panel.__name__}_open", (bpy.types.Panel,), {
            "bl_space_type": "VIEW_3D", "bl_region_type": "UI", "bl_category": "Drawless", "bl_label": panel.bl_label,
            "draw": counted(panel)}))
    return len(panels)


def analyze_with(count):
    """Adds objects up to this count, and opens every list."""
    home = bpy.data.collections.new("Markers")
    for number in range(len(bpy.data.objects), count):
        home.objects.link(bpy.data.objects.new(f"Marker {number:05}", None))
    home.hide_viewport = True
    window().scene.collection.children.link(home)
    bpy.ops.drawless.analyze()
    found = findings.findings_for(window().scene)
    found.pages.update(dict.fromkeys([*found.kept, "Batches"], 0))
    calls.clear()
    viewport().tag_redraw()


def never_finish():
    """Lets a run get as far as its last step and wait there, so that Esc cannot come too late."""
    optimizing = operators.optimizing

    def waiting(*arguments, **options):
        steps = optimizing(*arguments, **options)
        try:
            while (progress := next(steps))[0] < 0.95:
                yield progress
            while True:
                yield 0.95, "Waiting"
        finally:
            operators.optimizing = optimizing
            steps.close()

    operators.optimizing = waiting


def answer():
    if (question := FOLDER / "question").exists():
        text = question.read_text()
        question.unlink()
        try:
            with bpy.context.temp_override(window=window(), area=viewport()):
                value = eval(text)
        except Exception:
            value = traceback.print_exc()
        (FOLDER / "written").write_text(json.dumps(value))
        (FOLDER / "written").rename(FOLDER / "answer")
    return 0.05


bpy.app.timers.register(answer, first_interval=0.1, persistent=True)
