extends Node3D
## Draws only what the cameras can see from where they are. drawless_import.gd adds this node to a level with a walk.
##
## It tells the RenderingServer directly, so the properties of the level's nodes stay the game's. Hide this node to
## draw everything. Its own space is that of the visible sets.

const Cameras := preload("drawless_cameras.gd")
const Doors := preload("drawless_doors.gd")
const Sets := preload("drawless_sets.gd")
const Walls := preload("drawless_walls.gd")

@export_storage var sets: Sets
@export_storage var doors: Doors
## The paths of the level's meshes. The first are of batches and have `targets`; the others are judged by their place.
@export_storage var paths: Array[NodePath] = []
@export_storage var targets: Array[PackedInt32Array] = []
@export_storage var wall_layers := 0
## An export of selected scenes takes what the scene refers to, and not what its scripts preload.
@export_storage var needed_scripts: Array[Script] = []

var _cameras: Cameras
var _walls: Walls
var _meshes := []  # untyped, since the game may free one
var _is_hidden := PackedByteArray()
var _boxes: Array[AABB] = []  # where each was last judged
var _seen := PackedByteArray()
var _standing := PackedByteArray()  # for each door
var _standing_doors := {}  # by the number of the mesh
var _is_stale := false  # whether `_seen` has changed since the meshes were last judged


func _ready() -> void:
	_meshes = paths.map(get_node_or_null)
	_walls = Walls.new(_meshes.slice(0, targets.size()))
	_is_hidden.resize(paths.size())
	_boxes.resize(paths.size())
	_seen.resize(sets.set_bytes)
	_standing.resize(doors.numbers.size() if doors else 0)


func _enter_tree() -> void:
	_cameras = Cameras.new(sets, get_tree())
	RenderingServer.frame_pre_draw.connect(_update)  # after every script that may move a camera


func _exit_tree() -> void:
	RenderingServer.frame_pre_draw.disconnect(_update)
	_cameras = null
	_show_all()


## Whether a camera may see a box of the world past the level's walls and doors, whichever way it looks.
func can_see(box: AABB) -> bool:
	if not is_inside_tree():
		return true
	var to_level := get_global_transform_interpolated().affine_inverse()
	_find_seen(to_level)
	return not _cameras.count or sets.has_box(_seen, to_level * box)


func _find_seen(to_level: Transform3D) -> void:
	var world := get_world_3d()
	var is_changed := _cameras.update(world if is_visible_in_tree() and _walls.stand() else null, to_level, wall_layers)
	for door in _standing.size():
		var number := targets.size() + doors.numbers[door]
		var mesh: Variant = _meshes[number] if doors.numbers[door] != Doors.NONE else null
		var stands: bool = (is_instance_valid(mesh) and mesh.is_inside_tree() and mesh.get_world_3d() == world
				and doors.stands(door, mesh, to_level))
		if stands != bool(_standing[door]):
			is_changed = true
			_standing[door] = int(stands)
			if stands:
				_standing_doors[number] = door
			else:
				_standing_doors.erase(number)
	if not is_changed:
		return
	_is_stale = true
	_seen.fill(0)
	for number in _cameras.count:
		sets.add_seen(_cameras.cells[number], _seen)
	if _standing.size():
		sets.shut_doors(_cameras.cells.slice(0, _cameras.count), _standing, _seen)


func _update() -> void:
	var to_level := get_global_transform_interpolated().affine_inverse()
	var world := get_world_3d()
	_find_seen(to_level)
	var is_changed := _is_stale
	_is_stale = false
	if not _cameras.count:
		if is_changed:
			_show_all()
		return
	if is_changed:
		for number in targets.size():
			_set_hidden(number, not sets.has_any(_seen, targets[number]))
	for number in range(targets.size(), _meshes.size()):
		if not is_instance_valid(_meshes[number]):
			continue
		if number in _standing_doors:
			if is_changed:
				_set_hidden(number, not sets.has(_seen, sets.first_door + _standing_doors[number]))
			continue
		var mesh: MeshInstance3D = _meshes[number]
		var is_here := mesh.is_inside_tree() and mesh.get_world_3d() == world
		var box := to_level * _world_box(mesh) if is_here else AABB()
		if is_changed or box != _boxes[number]:
			_boxes[number] = box
			_set_hidden(number, is_here and not sets.has_box(_seen, box))


func _world_box(mesh: MeshInstance3D) -> AABB:
	var box := mesh.custom_aabb if mesh.custom_aabb != AABB() else mesh.get_aabb()
	var skeleton := mesh.get_node_or_null(mesh.skeleton) as Skeleton3D if mesh.skin else null
	if skeleton:
		var rest := box
		for bind in mesh.skin.get_bind_count():
			var posed := bound_pose(skeleton, mesh.skin, bind) * rest
			box = box.merge(posed) if bind else posed
	return mesh.get_global_transform_interpolated() * box.grow(mesh.extra_cull_margin)


## What one bone does to the points that follow it.
static func bound_pose(skeleton: Skeleton3D, skin: Skin, bind: int) -> Transform3D:
	var title := skin.get_bind_name(bind)
	var bone := skeleton.find_bone(title) if title else skin.get_bind_bone(bind)
	return skeleton.get_bone_global_pose(bone) * skin.get_bind_pose(bind)


func _show_all() -> void:
	for number in _meshes.size():
		_set_hidden(number, false)


## What is hidden still casts its shadows. Godot has no two-sided shadow without a mesh, so such a mesh stays.
func _set_hidden(number: int, is_hidden: bool) -> void:
	if is_hidden == bool(_is_hidden[number]) or not is_instance_valid(_meshes[number]):
		return
	_is_hidden[number] = int(is_hidden)
	var mesh: GeometryInstance3D = _meshes[number]
	var shadows := mesh.cast_shadow as RenderingServer.ShadowCastingSetting
	if is_hidden and shadows == RenderingServer.SHADOW_CASTING_SETTING_ON:
		shadows = RenderingServer.SHADOW_CASTING_SETTING_SHADOWS_ONLY
	RenderingServer.instance_geometry_set_cast_shadows_setting(mesh.get_instance(), shadows)
	RenderingServer.instance_set_visible(mesh.get_instance(), mesh.is_inside_tree() and mesh.is_visible_in_tree()
			and not (is_hidden and shadows == RenderingServer.SHADOW_CASTING_SETTING_OFF))
