@tool
extends RefCounted
## Readies a level for Godot's own lightmap bake. drawless_import.gd calls it.
##
## With Light Baking set to Static Lightmaps, Godot unwraps every mesh. But the batches are then read from the file
## again, and LightmapGI bakes no multimesh.

const USUAL_TEXEL_SIZE := 0.2
const TEXEL_SIZE := "meshes/lightmap_texel_size"
const MOST_MERGED_VERTICES := 1024  # for each material of an instance; a larger copy is worth its own draw call
const MOST_VERTICES := 65535
const NORMAL_MERGE_ANGLE := 60.0

var _texel_size: float
var _with_lods := {}  # the meshes that had levels of detail before they were unwrapped


func _init(source_file: String) -> void:
	var usual: float = ProjectSettings.get_setting("importer_defaults/scene", {}).get(TEXEL_SIZE, USUAL_TEXEL_SIZE)
	var settings := ConfigFile.new()
	settings.load(source_file + ".import")
	_texel_size = settings.get_value("params", TEXEL_SIZE, usual)


## Whether Godot's importer has unwrapped any of these meshes.
static func is_wanted(meshes: Array[Node]) -> bool:
	return meshes.any(func(each: MeshInstance3D) -> bool: return each.mesh.lightmap_size_hint != Vector2i.ZERO)


## Gives a batch a second UV set, and keeps its triangle order. Drawless's levels of detail would join triangles across
## the new seams, so Godot makes its own.
func unwrap(batch: MeshInstance3D, has_lods: bool) -> void:
	var mesh: ArrayMesh = batch.mesh
	var names := range(mesh.get_surface_count()).map(mesh.surface_get_name)
	if mesh.lightmap_unwrap(batch.transform, _texel_size) != OK:
		push_warning("Drawless: %s could not be unwrapped, so it gets no lightmap." % batch.name)
		return
	for surface in mini(names.size(), mesh.get_surface_count()):
		mesh.surface_set_name(surface, names[surface])
	if has_lods:
		_with_lods[mesh] = true
		_generate_lods(mesh)


## Gives a batch that has the artist's own lightmap UVs its size in texels. Godot would take 64 for any batch.
func size_lightmap(batch: MeshInstance3D) -> void:
	var area := 0.0
	var uv_area := 0.0
	for surface in batch.mesh.get_surface_count():
		if not batch.mesh.surface_get_format(surface) & Mesh.ARRAY_FORMAT_TEX_UV2:
			return
		var arrays := batch.mesh.surface_get_arrays(surface)
		var points: PackedVector3Array = batch.transform * arrays[Mesh.ARRAY_VERTEX]
		var uvs: PackedVector2Array = arrays[Mesh.ARRAY_TEX_UV2]
		var indices: PackedInt32Array = arrays[Mesh.ARRAY_INDEX]
		for at in range(0, indices.size(), 3):
			var a := indices[at]
			area += (points[indices[at + 1]] - points[a]).cross(points[indices[at + 2]] - points[a]).length()
			uv_area += absf((uvs[indices[at + 1]] - uvs[a]).cross(uvs[indices[at + 2]] - uvs[a]))
	if uv_area > 0:
		batch.mesh.lightmap_size_hint = Vector2i.ONE * clampi(ceili(sqrt(area / uv_area) / _texel_size), 64, 4096)


## Merges the small instances of a batch into as few meshes as hold them, each copy with its own tile of the lightmap.
func merge_instances(batch: Node3D, copies: Array[Node]) -> void:
	var mesh: ArrayMesh = copies[0].mesh
	var vertices := 0
	for surface in mesh.get_surface_count():
		vertices += mesh.surface_get_array_len(surface)
	if vertices > MOST_MERGED_VERTICES * mesh.get_surface_count() or mesh.lightmap_size_hint == Vector2i.ZERO:
		return
	var most := maxi(1, MOST_VERTICES / vertices)
	for start in range(0, copies.size(), most):
		var some := copies.slice(start, start + most)
		var first: MeshInstance3D = some[0]
		var mirror := Transform3D.FLIP_X if first.basis.determinant() < 0 else Transform3D()  # turns the faces over
		first.mesh = _merged(mesh, some.map(func(copy: Node3D) -> Transform3D: return mirror * copy.transform))
		first.transform = mirror
		for copy: Node in some.slice(1):
			copy.free()


## Takes what the level's clips move out of the bake, which would keep a door's shadow where it stood.
static func leave_out_moving(scene: Node) -> void:
	for player: AnimationPlayer in scene.find_children("*", "AnimationPlayer"):
		for title in player.get_animation_list():
			var clip := player.get_animation(title)
			for track in clip.get_track_count():
				var path := String(clip.track_get_path(track).get_concatenated_names())
				var node := player.get_node(player.root_node).get_node_or_null(path)
				for mesh: Node in [node] + Array(node.find_children("*", "MeshInstance3D")) if node else []:
					if mesh is MeshInstance3D:
						mesh.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC


func _merged(mesh: ArrayMesh, places: Array) -> ArrayMesh:
	var columns := ceili(sqrt(places.size()))
	var tiles := Vector2i(columns, ceili(places.size() / float(columns)))
	var merged := ArrayMesh.new()
	for surface in mesh.get_surface_count():
		var builder := SurfaceTool.new()
		for place: Transform3D in places:
			builder.append_from(mesh, surface, place)
		var arrays := builder.commit_to_arrays()
		var uvs: PackedVector2Array = arrays[Mesh.ARRAY_TEX_UV2]
		var each := mesh.surface_get_array_len(surface)
		for vertex in uvs.size():
			var copy := vertex / each
			uvs[vertex] = (uvs[vertex] + Vector2(copy % columns, copy / columns)) / Vector2(tiles)
		arrays[Mesh.ARRAY_TEX_UV2] = uvs
		merged.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays, [], {}, mesh.surface_get_format(surface))
		merged.surface_set_name(surface, mesh.surface_get_name(surface))
		merged.surface_set_material(surface, mesh.surface_get_material(surface))
	merged.lightmap_size_hint = mesh.lightmap_size_hint * tiles
	if _with_lods.has(mesh):
		_generate_lods(merged)
	return merged


static func _generate_lods(mesh: ArrayMesh) -> void:
	var simplifier := ImporterMesh.new()
	for surface in mesh.get_surface_count():
		simplifier.add_surface(Mesh.PRIMITIVE_TRIANGLES, mesh.surface_get_arrays(surface), [], {},
				mesh.surface_get_material(surface), mesh.surface_get_name(surface), mesh.surface_get_format(surface))
	simplifier.set_lightmap_size_hint(mesh.lightmap_size_hint)
	simplifier.generate_lods(NORMAL_MERGE_ANGLE, 0, [])
	mesh.clear_surfaces()
	simplifier.get_mesh(mesh)
