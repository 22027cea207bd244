"""Makes copies of a scene that have its settings and none of its objects."""

from bpy.types import Scene

from .compat import system_properties

SIMULATES = "drawless_simulates"  # on a copy whose rigid body world is on in the source


def emptied_copy(source: Scene) -> Scene:
    """Returns an empty scene with the source's world, units, frames, physics and render settings, but no Simplify."""
    scene: Scene = source.copy()
    scene.use_extra_user = True  # unlike a new scene, a copy has no user, and would not be saved
    scene.background_set, scene.render.use_simplify = None, False
    root = scene.collection
    for child in list(root.children):
        root.children.unlink(child)
    for item in list(root.objects):
        root.objects.unlink(item)
    for holder in (scene, system_properties(scene)):
        for name in [name for name, _ in holder.items() if name.startswith("drawless")]:
            del holder[name]  # the settings and the record point at data that must not follow into a file
    # Blender crashes once two scenes have simulated the same object.
    if source.rigidbody_world and (source.rigidbody_world.enabled or SIMULATES in source):
        scene.rigidbody_world.enabled, scene[SIMULATES] = False, True
    return scene


def resume_physics(copy: Scene) -> None:
    """Switches a copy's rigid body world back on. The copy must not be played beside its source after that."""
    if copy.pop(SIMULATES, False):
        copy.rigidbody_world.enabled = True
