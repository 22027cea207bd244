"""Copies materials so that they read UV layers and colour attributes by other names."""

from typing import Any

from bpy.types import Material

from ..temporary import Generated
from .shading import LAYER_READERS, layer_read_by


def copy_with_renames(material: Material, renames: dict[str, str], generated: Generated) -> Material:
    copy = generated.add(material.copy())
    _rename_in(copy.node_tree, renames, generated)
    return copy


def _rename_in(tree: Any, renames: dict[str, str], generated: Generated) -> None:
    for node in tree.nodes:
        if node.type in LAYER_READERS and layer_read_by(node) in renames:
            setattr(node, LAYER_READERS[node.type][0], renames[layer_read_by(node)])
        elif getattr(node, "node_tree", None) and _reads_any(node.node_tree, renames):
            node.node_tree = generated.add(node.node_tree.copy())
            _rename_in(node.node_tree, renames, generated)


def _reads_any(tree: Any, names: dict[str, str]) -> bool:
    return any(layer_read_by(node) in names if node.type in LAYER_READERS else
               getattr(node, "node_tree", None) and _reads_any(node.node_tree, names) for node in tree.nodes)
