@tool
extends Resource
## Tells which doors still stand. A door is any kept mesh that hides what is behind it while it is where it was exported.

const SAME_PLACE := 1e-4
const NONE := -1

## For each door: its mesh's number among the kept meshes, that mesh's transform in the level, and how it looked.
@export_storage var numbers := PackedInt32Array()
@export_storage var homes: Array[Transform3D] = []
@export_storage var looks := PackedInt64Array()
@export_storage var boxes: Array[AABB] = []


## Finds each door of the visible sets by its box. One that is not found, or not alone in its place, counts as open.
func find(doors: Dictionary, meshes: Array, places: Array) -> void:
	var by_x := {}
	for number in meshes.size():
		if meshes[number].mesh and not meshes[number].skin and not meshes[number].get_blend_shape_count():
			var box: AABB = places[number] * meshes[number].get_aabb()
			by_x.get_or_add(floori(box.position.x / doors.tolerance), []).append([number, box])
	for ends: Array in doors.boxes:
		var low := Vector3(ends[0], ends[1], ends[2])
		var high := Vector3(ends[3], ends[4], ends[5])
		var found := []
		for step in [-1, 0, 1]:
			for pair: Array in by_x.get(floori(low.x / doors.tolerance) + step, []):
				if maxf(low.distance_to(pair[1].position), high.distance_to(pair[1].end)) <= 2 * doors.tolerance:
					found.append(pair[0])
		var number: int = found[0] if found.size() == 1 else NONE
		numbers.append(number)
		homes.append(places[number] if number != NONE else Transform3D())
		looks.append(_look_of(meshes[number]) if number != NONE else 0)
		boxes.append(meshes[number].get_aabb() if number != NONE else AABB())


func stands(door: int, mesh: MeshInstance3D, to_level: Transform3D) -> bool:
	if not mesh.mesh or not mesh.is_visible_in_tree() or mesh.transparency > 0 or mesh.visibility_range_begin > 0 \
			or mesh.visibility_range_end > 0 or mesh.get_aabb() != boxes[door]:
		return false
	var place := to_level * mesh.get_global_transform_interpolated()
	for axis in 3:
		if place.basis[axis].distance_to(homes[door].basis[axis]) > SAME_PLACE:
			return false
	var rounding := (mesh.global_position.length() + place.origin.length()) * 5e-7
	return place.origin.distance_to(homes[door].origin) <= SAME_PLACE + rounding and _look_of(mesh) == looks[door]


## A hash of all that may let one see through a mesh. A shader of the game's own may do anything, so it changes the hash.
static func _look_of(mesh: MeshInstance3D) -> int:
	var look := mesh.layers * 2 + int(mesh.cast_shadow == GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY)
	for surface in mesh.mesh.get_surface_count():
		var material := mesh.get_active_material(surface)
		var own := 1 if material else 0
		if material is BaseMaterial3D:
			own = 2 + material.transparency + 8 * material.cull_mode + 32 * material.blend_mode \
					+ 256 * material.distance_fade_mode + 1024 * material.depth_draw_mode + 4096 * int(material.no_depth_test) \
					+ 8192 * int(material.proximity_fade_enabled or material.refraction_enabled or material.grow) \
					+ 16384 * roundi(255 * material.albedo_color.a)
		look = (look * 31 + own) % 2147483647
	return look
