extends RefCounted
## Tells whether a level's batches still hide what lies behind them. drawless_visibility.gd asks it before each frame.
##
## A game may hide, free or fade a batch. The visible sets then no longer hold, and everything is drawn.

var _batches := []  # those with a solid material; untyped, since the game may free one
var _materials: Array[Material] = []  # the solid ones, each once
var _is_whole := true


func _init(batches: Array) -> void:
	var solids := {}
	for batch: GeometryInstance3D in batches:
		if not batch:
			_is_whole = false
			continue
		var mesh: Mesh = batch.multimesh.mesh if batch is MultiMeshInstance3D else batch.mesh
		var own := range(mesh.get_surface_count() if mesh else 0).map(func(surface: int) -> Material:
			return mesh.surface_get_material(surface)).filter(_is_solid)
		for material: Material in own:
			solids[material] = true
		if own and batch.cast_shadow != GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY:
			_batches.append(batch)
	_materials.assign(solids.keys())


func stand() -> bool:
	for batch: Variant in _batches:
		if not is_instance_valid(batch) or not batch.is_inside_tree() or not batch.is_visible_in_tree():
			return false
		if batch.transparency > 0 or (batch.material_override and not _is_solid(batch.material_override)):
			return false
	return _is_whole and _materials.all(_is_solid)


## A shader of the game's own may do anything, and counts as solid.
static func _is_solid(material: Material) -> bool:
	return material is not BaseMaterial3D or (material.transparency == BaseMaterial3D.TRANSPARENCY_DISABLED
			and material.blend_mode == BaseMaterial3D.BLEND_MODE_MIX and material.cull_mode != BaseMaterial3D.CULL_FRONT
			and material.distance_fade_mode == BaseMaterial3D.DISTANCE_FADE_DISABLED and not material.no_depth_test)
