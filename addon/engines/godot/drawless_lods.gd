@tool
extends RefCounted
## Turns the levels of detail in a GLB into Godot's own kind. drawless_import.gd calls it.
##
## In the file each part of a mesh has its own chain. Godot has one for a surface, so a level joins the parts.

const EXTENSION := "DRAWLESS_lods"
const INDEX_BYTES := {5121: 1, 5123: 2, 5125: 4}  # by component type
const LEAST_SAVING := 0.25  # of the level before; each level costs its indices
const LEAST_ERROR := 1e-6  # Godot takes no level without one


static func has_any(state: GLTFState, mesh: int) -> bool:
	return state.json.has("meshes") and state.json.meshes[mesh].primitives.any(_parts)


## Returns for each surface the `lods` of ArrayMesh.add_surface_from_arrays. `factor` multiplies the errors.
static func of_mesh(state: GLTFState, mesh: int, factor: float) -> Array[Dictionary]:
	var primitives: Array = state.json.meshes[mesh].primitives
	var read := state.get_meshes()[mesh].mesh
	var parts := []
	for primitive: Dictionary in primitives:
		parts.append_array(_parts(primitive))
	var errors := _errors(parts)  # the same for all, since a part's materials must switch together
	var lods: Array[Dictionary] = []
	for surface in primitives.size():
		lods.append({})
		if not _parts(primitives[surface]):
			continue
		var full: PackedInt32Array = read.get_surface_arrays(surface)[Mesh.ARRAY_INDEX]
		var simple := _simple_indices(state, primitives[surface], full)
		for error in errors:
			var joined := _joined(_parts(primitives[surface]), full, simple, error)
			if joined.size() < full.size():
				lods[surface][maxf(error, LEAST_ERROR) * factor] = joined
	return lods


static func _parts(primitive: Dictionary) -> Array:
	return primitive.get("extensions", {}).get(EXTENSION, {}).get("parts", [])


## Returns the errors at which the mesh has lost enough triangles for another level.
static func _errors(parts: Array) -> Array[float]:
	var savings := {}
	var left := 0.0
	for part: Dictionary in parts:
		left += part.triangles[0]
		for level: int in part.errors.size():
			var error: float = part.errors[level]
			savings[error] = savings.get(error, 0) + part.triangles[level] - part.triangles[level + 1]
	savings.sort()
	var errors: Array[float] = []
	var before := left
	for error: float in savings:
		left -= savings[error]
		if left <= (1 - LEAST_SAVING) * before:
			errors.append(error)
			before = left
	return errors


## Returns the indices of each part's last level within the error, joined.
static func _joined(parts: Array, full: PackedInt32Array, simple: PackedInt32Array, error: float) -> PackedInt32Array:
	var joined := PackedInt32Array()
	var in_full := 0
	var in_simple := 0
	for part: Dictionary in parts:
		var chosen := full.slice(in_full, in_full + 3 * part.triangles[0])
		in_full += chosen.size()
		for level: int in part.errors.size():
			var size: int = 3 * part.triangles[level + 1]
			if part.errors[level] <= error:
				chosen = simple.slice(in_simple, in_simple + size)
			in_simple += size
		joined.append_array(chosen)
	return joined if joined else PackedInt32Array([0, 0, 0])  # Godot cannot draw nothing


## Returns the indices of the simpler levels in Godot's numbering. Godot renumbers the vertices but keeps the
## triangles' order, so the full mesh tells which is which.
static func _simple_indices(state: GLTFState, primitive: Dictionary, full: PackedInt32Array) -> PackedInt32Array:
	var extension: Dictionary = primitive.extensions[EXTENSION]
	if not extension.has("indices"):
		return PackedInt32Array()
	var numbers := PackedInt32Array()
	numbers.resize(state.json.accessors[primitive.attributes.POSITION].count)
	var own := _clockwise_indices(state, primitive.indices)
	for corner in own.size():
		numbers[own[corner]] = full[corner]
	var simple := _clockwise_indices(state, extension.indices)
	for corner in simple.size():
		simple[corner] = numbers[simple[corner]]
	return simple


static func _clockwise_indices(state: GLTFState, number: int) -> PackedInt32Array:
	var accessor := state.get_accessors()[number]
	var bytes := state.get_buffer_views()[accessor.buffer_view].load_buffer_view_data(state)
	var size: int = INDEX_BYTES[accessor.component_type]
	bytes.resize(bytes.size() + 4)
	var indices := PackedInt32Array()
	indices.resize(accessor.count)
	for corner in indices.size():
		var turned := corner - corner % 3 + (3 - corner % 3) % 3
		indices[turned] = bytes.decode_u32(accessor.byte_offset + size * corner) & ((1 << 8 * size) - 1)
	return indices
