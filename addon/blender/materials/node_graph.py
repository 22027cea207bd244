"""Follows a material's links as the renderer does: through reroutes, muted nodes and groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bpy.types import Material

from ..compat import node_tree

Groups = tuple[Any, ...]  # the group nodes that lead to a node's tree, outermost first


@dataclass(frozen=True)
class Feed:
    """Where an input's value comes from: an output of a working node, or an unlinked input's own value."""

    socket: Any
    groups: Groups = ()
    scalar: bool = False  # whether the input takes one number, such as a colour's luminance
    narrowed: bool = False  # whether it takes more, but a group on the way passes just one

    @property
    def node(self) -> Any:
        return self.socket.node

    @property
    def constant(self) -> bool:
        return not self.socket.is_output


class NodeGraph:
    def __init__(self, material: Material) -> None:
        self.tree = node_tree(material)
        self._links: dict[Any, dict[Any, Any]] = {}  # `NodeSocket.links` scans the whole tree on each call

    def outputs(self) -> list[Any]:
        """Returns the output nodes that EEVEE and Cycles use."""
        found = [self.tree.get_output_node(engine) for engine in ("EEVEE", "CYCLES")] if self.tree else []
        return [node for node in dict.fromkeys(found) if node]

    def side_outputs(self) -> list[Any]:
        """Returns the other nodes in which links end: AOVs, and the group that gives glTF its occlusion."""
        return [node for node in self.tree.nodes if node.type in ("GROUP", "OUTPUT_AOV") and not node.outputs
                ] if self.tree else []

    def trees_seen(self) -> list[Any]:
        """Returns the trees that have been visited so far."""
        return list(self._links)

    def feed(self, socket: Any, groups: Groups = ()) -> Feed:
        """Returns what feeds an input socket."""
        scalar, narrowed = socket.type == "VALUE", False
        while source := self._linked_to(socket):
            node = source.node
            narrowed = narrowed or (not scalar and socket.type == "VALUE")
            if node.mute:
                inner = next((link.from_socket for link in node.internal_links if link.to_socket == source), None)
            elif node.type == "REROUTE":
                inner = node.inputs[0]
            elif node.type == "GROUP_INPUT":
                inner, groups = _twin(source, groups[-1].inputs if groups else ()), groups[:-1]
            elif getattr(node, "node_tree", None):
                exits = [each for each in node.node_tree.nodes if each.type == "GROUP_OUTPUT" and each.is_active_output]
                inner, groups = _twin(source, exits[0].inputs if exits else ()), (*groups, node)
            else:
                return Feed(source, groups, scalar, narrowed)
            if inner is None:
                break
            socket = inner
        return Feed(socket, groups, scalar, narrowed)

    def input(self, of: Feed, name: str | int) -> Feed:
        """Returns what feeds an input of the node behind `of`."""
        return self.feed(of.node.inputs[name], of.groups)

    def upstream(self, *sockets: Any, groups: Groups = ()) -> Iterator[Feed]:
        """Yields each output of a working node that these inputs depend on. `groups` leads to the inputs' tree."""
        seen = set()
        pending = [self.feed(socket, groups) for socket in sockets]
        while pending:
            feed = pending.pop()
            if not feed.constant and feed not in seen:
                seen.add(feed)
                yield feed
                pending += [self.feed(each, feed.groups) for each in feed.node.inputs if each.is_linked]

    def _linked_to(self, socket: Any) -> Any:
        tree = socket.id_data
        if tree not in self._links:
            self._links[tree] = {link.to_socket: link.from_socket for link in tree.links
                                 if link.is_valid and not link.is_muted and link.to_socket.enabled}
        return self._links[tree].get(socket)


def _twin(socket: Any, others: Any) -> Any:
    """Returns the same socket on the other side of a group's boundary."""
    return next((other for other in others if other.identifier == socket.identifier), None)
