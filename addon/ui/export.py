"""Optimize and export in one go: from the panel, from File > Export, or as a collection's exporter."""

import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, FileHandler, Menu, Operator

from ..blender.compat import RELATIVE_PATH_OPTIONS
from ..blender.result.subject import Subject, as_edited, subject_of
from ..blender.result_record import source_of
from ..blender.scene.classifying import Scope
from ..blender.stored_settings import stored
from ..errors import DrawlessError
from ..settings import OPTIONS, Settings
from ..settings.engines import ENGINES
from .choices import chosen_settings, viewpoint_problem, with_chosen_scope
from .exporting import export_level
from .last_export import last_export
from .layouts import draw_option, draw_scope, draw_start, draw_viewpoint, split_layout
from .properties import enum_items
from .running import Stepped, Work

FORMATS = tuple(OPTIONS["format"].choices)
MENU_ENTRIES = {"fbx": "Drawless FBX (.fbx)", "glb": "Drawless glTF (.glb)", "obj": "Drawless OBJ (.obj)",
                "blend": "Drawless Blender Scene (.blend)"}
OTHER_FORMATS = (".gltf", ".usd", ".usda", ".usdc", ".usdz", ".abc", ".dae", ".ply", ".stl")


class DRAWLESS_OT_export(Stepped, Operator):
    """Optimize and write the level to a file. From a result that you changed, it writes that scene with your changes"""

    bl_idname = "drawless.export"
    bl_label = "Export"
    bl_options = {"REGISTER"}

    filepath: StringProperty(  # type: ignore[valid-type]
        name="File Path", subtype="FILE_PATH", options={"SKIP_SAVE", *RELATIVE_PATH_OPTIONS},
        description="Its extension picks the format. With none, the formats in the settings are written")
    collection: StringProperty(  # type: ignore[valid-type]
        name="Collection", description="Export this collection alone, whatever the scope", options={"SKIP_SAVE"})
    all_formats: BoolProperty(  # type: ignore[valid-type]
        name="All Chosen Formats", options={"SKIP_SAVE"},
        description="Also write the other formats that are chosen in the settings, under the same name")
    extension: EnumProperty(  # type: ignore[valid-type]
        name="Format", items=enum_items(OPTIONS["format"]), options={"HIDDEN", "SKIP_SAVE"},
        description="The kind of file to write. It follows the engine, and an extension that you type")
    check_existing: BoolProperty(default=True, options={"HIDDEN"})  # type: ignore[valid-type]
    filter_glob: StringProperty(  # type: ignore[valid-type]
        default=";".join(f"*.{extension}" for extension in FORMATS), options={"HIDDEN"})

    @classmethod
    def problem(cls, context: Context) -> str:
        return viewpoint_problem(context.scene)  # the scope can be chosen in the file browser

    def invoke(self, context: Context, event: Event) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        try:
            settings = chosen_settings(context)
        except DrawlessError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if not self.properties.is_property_set("extension"):
            self.extension = _format_of(self.filepath) or settings.formats[0]
        if not self.filepath:
            last = last_export(context.scene)
            stem = last.stem if last else bpy.path.abspath(f"//{_default_name(context)}")
            self.filepath = _named(stem, self.extension)
        self._in_browser = settings.engine, _format_of(self.filepath)  # as `check` last saw them
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Context) -> bool:
        """Keeps the format, the name and the engine in step in the file browser: whichever was changed leads."""
        if not hasattr(self, "_in_browser"):
            return False
        given, engine, typed = self.filepath, context.scene.drawless.engine, _format_of(self.filepath)
        if engine not in (self._in_browser[0], "none"):
            self.extension = ENGINES[engine].format
        elif typed and typed != self._in_browser[1]:
            self.extension = typed
        if bpy.path.basename(given) and typed != self.extension and Path(given).suffix.lower() not in OTHER_FORMATS:
            self.filepath = _named(given[:-len(typed) - 1] if typed else given, self.extension)
        self._in_browser = engine, _format_of(self.filepath)
        return bool(self.filepath != given)

    def draw(self, context: Context) -> None:
        layout, scene = split_layout(self.layout), context.scene
        draw_option(layout, scene, "engine")
        if context.area.type == "FILE_BROWSER":
            layout.prop(self, "extension")
            draw_scope(layout, scene)
        draw_start(layout, scene)
        draw_viewpoint(layout, scene)
        for name in ("max_vertices", "materials", "collision"):
            draw_option(layout, scene, name)
        if len(stored(scene, "format") or ()) > 1:
            layout.prop(self, "all_formats")
        layout.label(text="More in the sidebar's Drawless tab", icon="INFO")

    def execute(self, context: Context) -> set[str]:
        return self.start(context) if hasattr(self, "_in_browser") else super().execute(context)

    def steps(self, context: Context) -> Work:
        subject = self._subject(context)
        stem, formats = self._destination(context, subject.settings)
        return export_level(self, context.scene, subject, stem, formats, remembers=not self.collection)

    def _subject(self, context: Context) -> Subject:
        if not self.collection:
            return _scene_subject(context)
        settings = chosen_settings(context)
        collection = bpy.data.collections.get(self.collection)
        if collection is None:
            raise DrawlessError(f"There is no collection {self.collection!r}.")
        source = source_of(context.scene)
        is_in_source = context.scene == source or collection in source.collection.children_recursive
        subject = Subject(source, settings) if is_in_source else as_edited(context.scene, settings)
        return replace(subject, scope=Scope(frozenset(collection.all_objects), keep_others=False))

    def _destination(self, context: Context, settings: Settings) -> tuple[Path, tuple[str, ...]]:
        """The path without its extension, and the formats."""
        if not self.filepath.strip() or (self.filepath.startswith("//") and not bpy.data.filepath):
            raise DrawlessError("Name the file to write. A path that starts with // needs a saved .blend.")
        text = bpy.path.abspath(self.filepath)
        path = Path(text).absolute()
        others = settings.format if self.all_formats and len(settings.format) > 1 else ()
        if extension := _format_of(text):
            return path.with_suffix(""), tuple(dict.fromkeys((extension, *others)))
        if path.suffix.lower() in OTHER_FORMATS:
            raise DrawlessError(f"Drawless does not write {path.suffix} files. Use .{', .'.join(FORMATS)}.")
        chosen = tuple(dict.fromkeys((self.extension, *others))) if hasattr(self, "_in_browser") else settings.formats
        is_folder = path.is_dir() or not bpy.path.basename(text)
        return path / (_file_name(self.collection) or _default_name(context)) if is_folder else path, chosen


class DRAWLESS_OT_export_again(Stepped, Operator):
    bl_idname = "drawless.export_again"
    bl_label = "Export Again"
    bl_description = "Optimize, and write the level where it was last exported"
    bl_options = {"REGISTER"}

    @classmethod
    def problem(cls, context: Context) -> str:
        return super().problem(context) if last_export(context.scene) else "Export this scene once first"

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        last = last_export(context.scene)
        return cls.bl_description + (f":\n{last.stem}.{last.formats[0]}" if last else "")

    def steps(self, context: Context) -> Work:
        subject, last = _scene_subject(context), last_export(context.scene)
        assert last
        chosen = subject.settings.formats  # if they have changed, as with another engine, the files follow
        formats = tuple(last.formats) if chosen == tuple(last.chosen) else chosen
        return export_level(self, context.scene, subject, Path(last.stem), formats, is_unasked=True)


def _scene_subject(context: Context) -> Subject:
    subject = subject_of(context.scene, chosen_settings(context))
    return subject if subject.scope else with_chosen_scope(subject)


def _format_of(filepath: str) -> str:
    extension = Path(filepath).suffix[1:].lower()
    return extension if extension in FORMATS else ""


def _named(stem: str, extension: str) -> str:
    """Never the open file's name."""
    return f"{stem}{'_drawless' if f'{stem}.{extension}' == bpy.data.filepath else ''}.{extension}"


def _default_name(context: Context) -> str:
    return Path(bpy.data.filepath).stem or _file_name(source_of(context.scene).name)


def _file_name(name: str) -> str:
    """Blender's own `clean_name` would also take away every letter outside ASCII."""
    return re.sub(r'[\\/:*?"<>|]', "_", name)


class DRAWLESS_FH_export(FileHandler):
    bl_idname = "DRAWLESS_FH_export"
    bl_label = "Drawless"
    bl_export_operator = DRAWLESS_OT_export.bl_idname
    bl_file_extensions = ";".join(f".{extension}" for extension in FORMATS)


def _menu(self: Menu, context: Context) -> None:
    for extension, label in MENU_ENTRIES.items():
        self.layout.operator(DRAWLESS_OT_export.bl_idname, text=label).extension = extension


CLASSES = (DRAWLESS_OT_export, DRAWLESS_OT_export_again, DRAWLESS_FH_export)


def attach(undo: ExitStack) -> None:
    bpy.types.TOPBAR_MT_file_export.append(_menu)
    undo.callback(bpy.types.TOPBAR_MT_file_export.remove, _menu)
