"""Warns of objects whose viewport mesh is only a stand-in for what they render. The viewport's mesh is what ships."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from ...model.report import some

# By modifier type: its setting for the viewport, and the one for renders.
DETAILS = {"SUBSURF": ("levels", "render_levels"), "MULTIRES": ("levels", "render_levels"),
           "SCREW": ("steps", "render_steps"), "OCEAN": ("viewport_resolution", "resolution")}


def stand_in_warnings(items: Iterable[Any]) -> list[str]:
    @cache
    def asks_for_viewport(tree: Any) -> bool:
        return any(link.from_node.bl_idname == "GeometryNodeIsViewport" and not link.is_muted for link in tree.links
                   ) or any(asks_for_viewport(node.node_tree) for node in tree.nodes
                            if getattr(node, "node_tree", None) and not node.mute)

    names = defaultdict(list)
    for item in dict.fromkeys(items):
        for cause in _causes(item, asks_for_viewport):
            names[cause].append(item.name)
    return [f"The level has the viewport's mesh of {some(items)}, which is not what renders: {cause}."
            for cause, items in names.items()]


def _causes(item: Any, asks_for_viewport: Callable[[Any], bool]) -> Iterator[str]:
    for modifier in item.modifiers:
        if modifier.show_viewport != modifier.show_render:
            yield f"the modifier {modifier.name} is {'viewport' if modifier.show_viewport else 'render'}-only"
        elif not modifier.show_viewport:
            continue
        elif modifier.type in DETAILS:
            shown, rendered = (getattr(modifier, name) for name in DETAILS[modifier.type])
            if shown < rendered and not _are_defaults(modifier, *DETAILS[modifier.type]):
                yield f"the modifier {modifier.name} is at {shown} in the viewport, and at {rendered} in renders"
        elif modifier.type == "NODES" and modifier.node_group and asks_for_viewport(modifier.node_group):
            yield f"the node tree {modifier.node_group.name} has an Is Viewport node"
    if (item.type in ("CURVE", "FONT", "SURFACE") and item.data.render_resolution_u > item.data.resolution_u) or (
            item.type == "META" and item.data.render_resolution < item.data.resolution
            and not _are_defaults(item.data, "resolution", "render_resolution")):
        yield "its resolution is lower in the viewport"


def _are_defaults(holder: Any, *names: str) -> bool:
    """Whether these settings are as Blender made them. Its own are a step finer in renders, and mean no stand-in."""
    return all(getattr(holder, name) == holder.bl_rna.properties[name].default for name in names)
