"""What steps may change of a kept object: only what can be carried out on its own mesh in every format."""

from collections import Counter

from bpy.types import Object

from ...formats.fbx.lod_groups import is_lod_group
from ...model.engine_names import has_own_detail, is_stand_in
from ...model.keeping import HANDS_OFF, Reason, may_reorder
from ...model.sources import Freedom
from .classifying import Verdicts
from .instances import Part

# Modifiers that neither read nor change UVs and material indices.
HARMLESS = {"ARMATURE", "CAST", "CLOTH", "COLLISION", "CORRECTIVE_SMOOTH", "CURVE", "EDGE_SPLIT", "HOOK", "LATTICE",
            "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "SOFT_BODY", "SURFACE_DEFORM", "TRIANGULATE",
            "WEIGHTED_NORMAL"}


def blocks_light(item: Object, verdicts: Verdicts) -> bool:
    return item.type == "LIGHT" or not (item in verdicts.moving or is_stand_in(item.name))


def freedoms(parts: dict[Part, int], verdicts: Verdicts) -> dict[Part, Freedom]:
    """`parts` are the kept ones, each with the number of times that it is shown."""
    def reasons(part: Part) -> list[Reason]:
        return [each for each in (verdicts.kept.get(part.owner), verdicts.kept_members.get(part.item)) if each]

    times = Counter[Object]()
    for part, shown in parts.items():
        times[part.owner] += shown
    # A mesh holds the slots, also for the objects that share it.
    fixed_slots = {part.item.data for part in parts if not _shows_its_slots(part)}
    untouched = {part.item for part in parts if any(each.kind in HANDS_OFF for each in reasons(part))}

    def freedom(part: Part) -> Freedom:
        item, mesh = part.item, part.mesh
        modifiers, is_mesh = {modifier.type for modifier in item.modifiers}, item.type == "MESH"
        # A kept object carries one tile, in its properties, so it must show one mesh.
        tile = item == part.owner and not item.is_instancer and times[item] == 1 and blocks_light(item, verdicts)
        return Freedom(
            triangle_order=is_mesh and may_reorder(mesh, next(iter(reasons(part)), None)) and modifiers <= {"ARMATURE"},
            materials=item.data not in fixed_slots,
            faces=is_mesh and item.data not in fixed_slots and item not in untouched and modifiers <= HARMLESS,
            tile=tile, lightmap_layer=tile and is_mesh and not modifiers and not mesh.faults,
            lods=item not in untouched and not any(has_own_detail(each, is_lod_group) for each in (item, part.owner)))

    return {part: freedom(part) for part in parts}


def _shows_its_slots(part: Part) -> bool:
    """Nodes may set other materials."""
    materials = [slot.material for slot in part.item.material_slots]
    return bool(materials) and part.materials[:len(materials)] == materials and not any(
        modifier.type == "NODES" for modifier in (*part.item.modifiers, *part.owner.modifiers))
