"""What the panel's choices amount to. Whichever scene is shown, they are those of the source."""

from dataclasses import replace

from bpy.types import Context, Scene

from ..blender.result.subject import Subject
from ..blender.result_record import source_of
from ..blender.scene.classifying import Scope
from ..blender.stored_settings import scene_settings, stored
from ..errors import DrawlessError
from ..settings import Settings


def chosen_settings(context: Context) -> Settings:
    if problem := viewpoint_problem(context.scene):
        raise DrawlessError(f"{problem}.")
    return scene_settings(context.scene)


def chosen_subject(context: Context) -> Subject:
    return with_chosen_scope(Subject(source_of(context.scene), chosen_settings(context)))


def with_chosen_scope(subject: Subject) -> Subject:
    scene = subject.scene
    if problem := scope_problem(scene):
        raise DrawlessError(f"{problem}.")
    match stored(scene, "scope"):
        case "collection":
            collection = stored(scene, "collection")
            objects = frozenset(collection.all_objects).intersection(subject.view_layer.objects)
            lack = f"The collection {collection.name} has no objects in {scene.name}."
        case "selection":
            objects = frozenset(subject.view_layer.objects.selected)
            lack = f"Nothing is selected in {scene.name}. Select what to optimize, or choose another scope."
        case _:
            return subject
    if not objects:
        raise DrawlessError(lack)
    return replace(subject, scope=Scope(objects, bool(stored(scene, "keep_rest"))))


# Those below run at every redraw, so they look at no list of objects.

def scope_problem(scene: Scene) -> str:
    lacks_collection = stored(scene, "scope") == "collection" and not stored(scene, "collection")
    return "Choose the collection to optimize" if lacks_collection else ""


def viewpoint_problem(scene: Scene) -> str:
    viewpoint_from = stored(scene, "viewpoint_from")
    if viewpoint_from == "object" and not stored(scene, "camera"):
        return "Choose the object at the viewpoint"
    if stored(scene, "sort") == "exact" and lacks_viewpoint(scene):
        return "An exact sort needs a viewpoint"
    return ""


def has_start(scene: Scene) -> bool:
    """Of the starts that a device preset finds, this knows only the one with no number in its name."""
    return bool(stored(scene, "walk_from") or stored(scene, "walk_start")
                or (scene.drawless.find_start and "PlayerStart" in source_of(scene).objects))


def lacks_viewpoint(scene: Scene) -> bool:
    return stored(scene, "viewpoint_from") == "camera" and not (
        source_of(scene).camera or stored(scene, "viewpoint"))
