@tool
extends EditorScenePostImport
## Import script for levels that Drawless exported. It restores the batches' triangle order, which Godot's importer
## changes, applies layers, shadow modes and lightmaps, and builds multimeshes, colliders and the visibility of a walk.
## Needs Godot 4.4 or later.

const Atlas := preload("drawless_atlas.gd")
const Baking := preload("drawless_baking.gd")
const Building := preload("drawless_building.gd")
const Colliders := preload("drawless_colliders.gd")
const Impostors := preload("drawless_impostors.gd")
const Lightmaps := preload("drawless_lightmaps.gd")
const Lods := preload("drawless_lods.gd")
const Probes := preload("drawless_probes.gd")
const LAYERS := 20
const GENERATE_TANGENTS := EditorSceneFormatImporter.IMPORT_GENERATE_TANGENT_ARRAYS
# Compressed positions have 16 bits across the whole batch, which opens cracks in a large one.
const UNCOMPRESSED := EditorSceneFormatImporter.IMPORT_FORCE_DISABLE_MESH_COMPRESSION

var _root_scale := 1.0
var _lightmapped := {}
var _extras := {}  # of the GLB's asset
var _baking: Baking
var _impostors: Impostors
var _godot_bakes := false
var _has_lightmaps := false  # that came with the level
var _has_probes := false


func _post_import(scene: Node) -> Object:
	var meshes := scene.find_children("*", "MeshInstance3D")
	_baking = Baking.new(get_source_file())
	_godot_bakes = Baking.is_wanted(meshes)
	_has_lightmaps = _lightmap_table().lightmaps.any(func(each: Dictionary) -> bool: return each.image != null)
	if _godot_bakes and _has_lightmaps:
		_godot_bakes = false
		push_warning("Drawless: %s has lightmaps already. Set its Light Baking to Static, or export it with none."
				% get_source_file())
	_restore_meshes(meshes)
	for mesh: MeshInstance3D in meshes:
		_apply_key(mesh, mesh.get_meta("extras", {}))
	var baked := _bind_lightmaps(scene, meshes)
	for batch: Node3D in scene.find_children("Batch_*", "Node3D", false):
		var copies := Building.joinable_copies(batch, _lightmapped)
		if copies and _godot_bakes:
			_baking.merge_instances(batch, copies)
		elif copies:
			Building.join_instances(batch, copies)
	if _godot_bakes:
		Baking.leave_out_moving(scene)
	elif _impostors:
		_impostors.add_cards(scene, _root_scale)
	_add_colliders(scene)
	if _extras.has("visibility"):
		_add_visibility(scene)
	for light: Light3D in scene.find_children("*", "Light3D"):
		if baked:
			light.light_bake_mode = Light3D.BAKE_STATIC  # its light is in the lightmaps already
		if baked and _has_probes:
			light.light_cull_mask = 0  # and in the probes
		if not _is_fbx():
			_match_blender(light)
	return scene


func _add_colliders(scene: Node) -> void:
	Colliders.adapt_godots(scene)
	var path := get_source_file().get_basename() + ".collision.json"
	if FileAccess.file_exists(path):
		var table: Dictionary = JSON.parse_string(FileAccess.get_file_as_string(path))
		Colliders.new(scene, table, _root_scale * (table.fbx_scale if _is_fbx() else 1.0)).add_bodies()


func _add_visibility(scene: Node) -> void:
	var path := get_source_file().get_basename() + ".visibility.bin"
	if FileAccess.get_sha256(path) == _extras.visibility:
		Building.add_visibility(scene, FileAccess.open(path, FileAccess.READ), _root_scale)
	else:
		push_warning("Drawless: %s is missing or from another export, so the whole level is drawn." % path)


func _is_fbx() -> bool:
	return get_source_file().get_extension().to_lower() == "fbx"


## Reads the file again, to restore the batches' triangle order, which the editor's importer always changes.
## That also finds the levels of detail, of kept meshes too.
func _restore_meshes(meshes: Array[Node]) -> void:
	var document: GLTFDocument = FBXDocument.new() if _is_fbx() else GLTFDocument.new()
	var state: GLTFState = FBXState.new() if _is_fbx() else GLTFState.new()
	state.set_handle_binary_image(GLTFState.HANDLE_BINARY_DISCARD_TEXTURES)
	if document.append_from_file(get_source_file(), state, GENERATE_TANGENTS | UNCOMPRESSED) != OK:
		push_error("Drawless: %s could not be read again." % get_source_file())
		return
	_extras = state.json.get("asset", {}).get("extras", {})
	_impostors = Impostors.new(state)
	var is_batch := RegEx.create_from_string("^Batch_\\d+(_\\d+)?$")
	var read_meshes := state.get_meshes()
	var batches := {}
	var with_lods := {}
	for node: GLTFNode in state.get_nodes():
		if node.mesh >= 0 and is_batch.search(node.original_name):
			batches[node.original_name] = node.mesh
		elif node.mesh >= 0 and Lods.has_any(state, node.mesh) and not _godot_bakes:
			with_lods[read_meshes[node.mesh].mesh.resource_name] = node.mesh
	var refilled := {}
	for instance: MeshInstance3D in meshes:
		var number: int = batches.get(instance.name, with_lods.get(instance.mesh.resource_name, -1))
		if number >= 0:
			Building.bias_for_bones(instance)
		if number >= 0 and not refilled.has(instance.mesh):
			refilled[instance.mesh] = true
			_refill(instance.mesh, state, number)
			if _godot_bakes:
				_baking.unwrap(instance, Lods.has_any(state, number))
			elif batches.has(instance.name) and not _has_lightmaps:
				_baking.size_lightmap(instance)


## Replaces a mesh's surfaces by the file's. It works in place, so the materials that the import settings chose stay.
func _refill(mesh: ArrayMesh, state: GLTFState, number: int) -> void:
	var ordered := state.get_meshes()[number].mesh
	var materials := range(mesh.get_surface_count()).map(mesh.surface_get_material)
	if materials.size() != ordered.get_surface_count():
		push_warning("Drawless: %s keeps Godot's order, since its surfaces were changed." % mesh.resource_name)
		return
	var factor := mesh.get_aabb().size.length() / ordered.get_mesh().get_aabb().size.length()  # Root Scale
	if absf(factor - 1.0) > 0.001:
		_root_scale = factor
	var lods: Array = []
	if Lods.has_any(state, number):
		lods = Lods.of_mesh(state, number, _root_scale / _extras.lod_error)
	mesh.clear_surfaces()
	mesh.shadow_mesh = null  # its positions are compressed, and so would not match
	for surface in materials.size():
		var morphs: Array[Array] = []
		for morph in ordered.get_blend_shape_count():
			morphs.append(_scaled(ordered.get_surface_blend_shape_arrays(surface, morph)))
		mesh.add_surface_from_arrays(ordered.get_surface_primitive_type(surface),
				_scaled(ordered.get_surface_arrays(surface)), morphs, lods[surface] if lods else {},
				ordered.get_surface_format(surface))
		mesh.surface_set_name(surface, ordered.get_surface_name(surface))
		mesh.surface_set_material(surface, materials[surface])


func _scaled(arrays: Array) -> Array:
	arrays[Mesh.ARRAY_VERTEX] = Transform3D().scaled(Vector3.ONE * _root_scale) * arrays[Mesh.ARRAY_VERTEX]
	return arrays


func _apply_key(mesh: MeshInstance3D, key: Dictionary) -> void:
	var layer := str(key.get("layer", 0)).to_int()
	if layer >= 0 and layer < LAYERS:
		mesh.layers = 1 << layer
	else:
		push_warning("Drawless: %s stays on the first layer, since Godot has only %d." % [mesh.name, LAYERS])
	if _is_on(key.get("shadows_only", false)):
		mesh.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY
	elif not _is_on(key.get("cast_shadows", true)):
		mesh.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
	if not _is_on(key.get("receive_shadows", true)):  # in Godot, a setting of the material
		for surface in mesh.mesh.get_surface_count():
			var material := mesh.get_active_material(surface)
			if material == null or material is BaseMaterial3D:
				material = material.duplicate() if material else StandardMaterial3D.new()
				material.disable_receive_shadows = true
				mesh.set_surface_override_material(surface, material)


## Kept objects hold their properties as they were typed: 0, "0", "off".
func _is_on(value: Variant) -> bool:
	return str(value).strip_edges().to_lower() not in ["false", "no", "off", "0", "0.0"]


func _lightmap_table() -> Dictionary:
	var path := get_source_file().get_basename() + ".lightmaps.json"
	if not FileAccess.file_exists(path):
		return {"lightmaps": [], "meshes": []}
	return JSON.parse_string(FileAccess.get_file_as_string(path))


## Gives the meshes their lightmaps, and returns whether any mesh got one.
func _bind_lightmaps(scene: Node, meshes: Array[Node]) -> bool:
	var table := _lightmap_table()
	var folder := get_source_file().get_base_dir()
	var images := {}
	for lightmap: Dictionary in table.lightmaps:
		if lightmap.image:
			images[lightmap.index] = _read_image(folder.path_join(lightmap.image), lightmap.color_space)
	var bindings := {}
	for binding: Dictionary in table.meshes:
		var instancer: String = binding.instancer if binding.instancer else ""
		bindings[[binding.name.validate_node_name(), instancer.validate_node_name()]] = binding

	var lightmaps := Lightmaps.new()
	for mesh: MeshInstance3D in meshes:
		var binding := _binding_of(mesh, bindings)
		if images.get(binding.get("lightmap_index")):
			var tile: Array = binding.scale_offset  # Blender's V runs up, and Godot's runs down
			_lightmapped[mesh] = true
			mesh.gi_mode = GeometryInstance3D.GI_MODE_STATIC
			lightmaps.users.append({
				"path": scene.get_path_to(mesh),
				"image": images[binding.lightmap_index],
				"tile": Rect2(tile[2], 1.0 - tile[1] - tile[3], tile[0], tile[1]),
			})
	if lightmaps.users.is_empty():
		lightmaps.free()
		return false
	_has_probes = table.has("probes")
	if _has_probes:
		lightmaps.probes = Marshalls.base64_to_raw(table.probes)
		lightmaps.unpacker = Probes
		lightmaps.probe_scale = _root_scale
		Atlas.fit()
	lightmaps.name = "Lightmaps"
	scene.add_child(lightmaps, true)
	lightmaps.owner = scene
	return true


## The members of a collection that is instanced twice are told apart by their instancers.
func _binding_of(mesh: Node, bindings: Dictionary) -> Dictionary:
	var ancestor := mesh.get_parent()
	while ancestor and not bindings.has([_name_of(mesh), _name_of(ancestor)]):
		ancestor = ancestor.get_parent()
	return bindings.get([_name_of(mesh), _name_of(ancestor) if ancestor else ""], {})


## Returns a node's name as it was before Godot took off a suffix or added a number.
func _name_of(node: Node) -> String:
	return str(node.get_meta("extras", {}).get("drawless_name", node.name)).validate_node_name()


## Returns a lightmap with linear values, in a format that keeps dark shades.
func _read_image(path: String, color_space: String) -> Image:
	var image := Image.load_from_file(ProjectSettings.globalize_path(path))
	if image:
		image.convert(Image.FORMAT_RGBH)
		if color_space == "srgb":
			for y in image.get_height():
				for x in image.get_width():
					image.set_pixel(x, y, image.get_pixel(x, y).srgb_to_linear())
		image.convert(Image.FORMAT_RGBE9995)
	return image


func _match_blender(light: Light3D) -> void:
	if light.get_meta("extras", {}).get("drawless_light_as_is", false):  # it came from a glTF file
		return
	light.light_energy /= PI
	if light is not DirectionalLight3D:
		light.set_param(Light3D.PARAM_ATTENUATION, 2.0)  # the inverse square law
