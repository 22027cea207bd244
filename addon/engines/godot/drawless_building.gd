@tool
extends RefCounted
## Builds the nodes that a level's file cannot hold: multimeshes and visibility. drawless_import.gd calls it.

const Sets := preload("drawless_sets.gd")
const Visibility := preload("drawless_visibility.gd")
const FROM_BLENDER := Basis(Vector3.RIGHT, Vector3.FORWARD, Vector3.UP)


## Returns the children of an instanced batch, or none if one node in their place would be lit wrongly.
static func joinable_copies(batch: Node3D, lightmapped: Dictionary) -> Array[Node]:
	var copies := batch.get_children()
	if copies.size() < 2 or not copies.all(func(copy: Node) -> bool:
		return (copy is MeshInstance3D and copy.name.begins_with(batch.name + "_") and copy.mesh == copies[0].mesh
				and copy.get_child_count() == 0 and not lightmapped.has(copy) and _is_even(copy.basis))):
		copies.clear()
	return copies


## Replaces the copies by one multimesh.
static func join_instances(batch: Node3D, copies: Array[Node]) -> void:
	var first: MeshInstance3D = copies[0]
	var joined := MultiMeshInstance3D.new()
	joined.scale.x = signf(first.basis.determinant())  # Godot turns faces over for a node, not for an instance
	var buffer := PackedFloat32Array()  # set_instance_transform does nothing in an import with --headless
	var largest := 0.0
	for copy: Node3D in copies:
		var place := joined.transform * copy.transform
		largest = maxf(largest, absf(place.basis.get_scale().x))
		for row in 3:
			buffer.append_array([place.basis.x[row], place.basis.y[row], place.basis.z[row], place.origin[row]])
	joined.multimesh = MultiMesh.new()
	joined.multimesh.transform_format = MultiMesh.TRANSFORM_3D
	joined.multimesh.mesh = _with_overrides(first)
	joined.multimesh.instance_count = copies.size()
	joined.multimesh.buffer = buffer
	joined.lod_bias = first.lod_bias * largest  # Godot scales a level's error by the node, but not by an instance
	joined.layers = first.layers
	joined.cast_shadow = first.cast_shadow
	joined.gi_mode = first.gi_mode
	joined.set_meta("extras", first.get_meta("extras", {}))
	joined.name = batch.name + "_Instances"
	for copy in copies:
		copy.free()
	batch.add_child(joined)
	joined.owner = batch.owner


## Godot scales the error of a level of detail by a mesh's node, but not by its bones.
static func bias_for_bones(mesh: MeshInstance3D) -> void:
	var skeleton := mesh.get_node_or_null(mesh.skeleton) as Skeleton3D if mesh.skin else null
	if skeleton:
		mesh.lod_bias *= range(mesh.skin.get_bind_count()).map(func(bind: int) -> float:
			var scale := Visibility.bound_pose(skeleton, mesh.skin, bind).basis.get_scale().abs()
			return scale[scale.max_axis_index()]).max()


static func _is_even(basis: Basis) -> bool:
	var scale := basis.get_scale().abs()
	return scale[scale.max_axis_index()] <= 1.001 * scale[scale.min_axis_index()]


static func _with_overrides(instance: MeshInstance3D) -> Mesh:
	var mesh := instance.mesh
	for surface in mesh.get_surface_count():
		if instance.get_surface_override_material(surface):
			mesh = mesh.duplicate() if mesh == instance.mesh else mesh
			mesh.surface_set_material(surface, instance.get_surface_override_material(surface))
	return mesh


## Adds the node that draws only what is seen. Drawless has made the batches small enough to be hidden whole.
static func add_visibility(scene: Node, file: FileAccess, factor: float) -> void:
	var sets := Sets.new()
	var header := sets.read(file)
	var batches: Dictionary = header.batches
	var visibility := Node3D.new()
	visibility.name = "Visibility"
	scene.add_child(visibility, true)
	visibility.owner = scene
	var targets := {}
	var wall_layers := 0
	for title: String in batches:
		var batch := scene.get_node_or_null(title)
		var meshes: Array = [] if not batch else batch.get_children() if batches[title].has("instances") else [batch]
		var own := _targets(batches[title])
		for mesh: GeometryInstance3D in meshes.filter(func(node: Node) -> bool: return node is GeometryInstance3D):
			targets[mesh] = own
			if mesh.cast_shadow != GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY:
				wall_layers |= mesh.layers
	var kept := scene.find_children("*", "MeshInstance3D").filter(func(mesh: Node) -> bool: return mesh not in targets)
	visibility.set_script(Visibility)
	visibility.basis = FROM_BLENDER * factor
	visibility.sets = sets
	visibility.needed_scripts = Array([Visibility.Walls, Visibility.Cameras, Visibility.Doors], TYPE_OBJECT, "Script", null)
	visibility.paths = Array((targets.keys() + kept).map(visibility.get_path_to), TYPE_NODE_PATH, "", null)
	visibility.targets = Array(targets.values(), TYPE_PACKED_INT32_ARRAY, "", null)
	if header.has("doors"):
		visibility.doors = Visibility.Doors.new()
		visibility.doors.find(header.doors, kept, kept.map(_place_in.bind(scene, visibility.transform.affine_inverse())))
		for number: int in visibility.doors.numbers:
			wall_layers |= kept[number].layers if number >= 0 else 0
	visibility.wall_layers = wall_layers


## A node's transform in the space to which `from_scene` leads. No node is in a tree yet, so none has a global transform.
static func _place_in(node: Node, scene: Node, from_scene: Transform3D) -> Transform3D:
	var place := Transform3D()
	while node != scene:
		place = node.transform * place if node is Node3D else place
		node = node.get_parent()
	return from_scene * place


static func _targets(batch: Dictionary) -> PackedInt32Array:
	var distinct := {}
	for target: int in batch.get("instances", []):
		distinct[target] = true
	for runs: Array in batch.get("parts", []):
		for at in range(1, runs.size(), 2):
			distinct[int(runs[at])] = true
	return PackedInt32Array(distinct.keys())
