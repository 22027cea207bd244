"""Takes GPU instancing off a node, for readers that lack it or lose its extras."""

from .animations import PATHS
from .document import Document, Json, extras_of
from .meshes import present
from .nodes import INSTANCE_TRANSFORM, GltfNode, instance_transforms
from .references import INSTANCING


def instances_as_children(document: Document, node: GltfNode) -> None:
    """Their further attributes become extras."""
    shared = {name: node.json.pop(name) for name in ("mesh", "weights") if name in node.json}
    transforms, first = instance_transforms(document, node), len(document.json["nodes"])
    values = {name: document.floats(accessor).tolist()
              for name, accessor in node.instance_attributes.items() if name not in INSTANCE_TRANSFORM}
    for number, transform in enumerate(zip(*(each.tolist() for each in transforms))):
        extras = extras_of(node.json) | {name: each[number] for name, each in values.items()}
        child = present(name=node.name, extras=extras) | shared | dict(zip(PATHS, transform))
        node.json.setdefault("children", []).append(document.add("nodes", child))
    _pass_on_weights(document.json, node.index, range(first, len(document.json["nodes"])))
    remove_instancing(node.json)


def remove_instancing(node: Json) -> None:
    node |= present(extensions={name: value
                                for name, value in node.pop("extensions", {}).items() if name != INSTANCING})


def _pass_on_weights(content: Json, parent: int, children: range) -> None:
    for clip in content.get("animations", ()):
        clip["channels"] = [passed for channel in clip["channels"] for passed in (
            [channel | {"target": channel["target"] | {"node": child}} for child in children]
            if (channel["target"].get("node"), channel["target"]["path"]) == (parent, "weights") else [channel])]
