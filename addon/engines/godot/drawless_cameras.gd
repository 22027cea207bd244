extends RefCounted
## Finds the view cells from which a level is about to be drawn. drawless_visibility.gd asks it before each frame.
##
## Godot calls no script between two viewports, so one frame has to serve every camera and reflection probe.

const Sets := preload("drawless_sets.gd")
const PROBE_FRAMES := 30  # Godot renders the probes that update once in turn, each in fewer frames than this

## In the first `count` places. None means that everything is to be drawn.
var cells := PackedInt32Array()
var count := 0

var _sets: Sets
var _viewports: Array[Viewport] = []
var _probes: Array[ReflectionProbe] = []
var _probe_places: Array[Transform3D] = []
var _probe_frames := 0
var _found := 0
var _is_changed := false
var _sees_all := false


func _init(sets: Sets, tree: SceneTree) -> void:
	_sets = sets
	tree.node_added.connect(_add)
	tree.node_removed.connect(_remove)
	_add(tree.root)
	for kind in ["Viewport", "ReflectionProbe"]:
		for node in tree.root.find_children("*", kind, true, false):
			_add(node)


## Returns whether the cells have changed. A camera that leaves out some of `wall_layers` looks through walls.
func update(world: World3D, to_level: Transform3D, wall_layers: int) -> bool:
	_found = 0
	_is_changed = false
	_sees_all = false
	for viewport in _viewports:
		var camera := viewport.get_camera_3d()
		if camera and viewport.find_world_3d() == world and _is_drawn(viewport):
			var eye := to_level * camera.get_camera_transform()
			_note(eye.origin, camera.cull_mask & wall_layers == wall_layers
					and camera.projection == Camera3D.PROJECTION_PERSPECTIVE
					and camera.near * eye.basis.z.length() <= _sets.side)
	if _found:
		_note_probes(world, to_level, wall_layers)
	var before := count
	count = 0 if _sees_all else _found
	return count != before or (count > 0 and _is_changed)


func _note_probes(world: World3D, to_level: Transform3D, wall_layers: int) -> void:
	for number in _probes.size():
		var probe := _probes[number]
		var place := probe.global_transform
		if probe.get_world_3d() != world or not probe.is_visible_in_tree():
			_probe_places[number] = Transform3D.FLIP_X
		elif probe.update_mode == ReflectionProbe.UPDATE_ALWAYS:
			_note(to_level * (place * probe.origin_offset), probe.cull_mask & wall_layers == wall_layers)
		elif place != _probe_places[number]:
			_probe_places[number] = place
			_probe_frames = mini(_probe_frames + PROBE_FRAMES, PROBE_FRAMES * _probes.size())
			RenderingServer.instance_set_ignore_culling(probe.get_instance(), true)  # else it waits to be looked at
	if _probe_frames:
		_sees_all = true
		_probe_frames -= 1
		if not _probe_frames:
			for probe in _probes:
				RenderingServer.instance_set_ignore_culling(probe.get_instance(), false)


func _note(eye: Vector3, is_stopped_by_walls: bool) -> void:
	var cell := _sets.cell_at(eye) if is_stopped_by_walls else Sets.OUTSIDE
	_sees_all = _sees_all or cell == Sets.OUTSIDE
	_is_changed = _is_changed or cell != cells[_found]
	cells[_found] = cell
	_found += 1


func _is_drawn(viewport: Viewport) -> bool:
	return not (viewport.disable_3d
			or (viewport is SubViewport and viewport.render_target_update_mode == SubViewport.UPDATE_DISABLED))


func _add(node: Node) -> void:
	if node is Viewport and node.is_inside_tree() and node not in _viewports:
		_viewports.append(node)
	elif node is ReflectionProbe and node.is_inside_tree() and node not in _probes:
		_probes.append(node)
		_probe_places.append(Transform3D.FLIP_X)  # where no probe is
	cells.resize(maxi(cells.size(), _viewports.size() + _probes.size()))


func _remove(node: Node) -> void:
	if node is Viewport:
		_viewports.erase(node)
	elif node is ReflectionProbe and node in _probes:
		_probe_places.remove_at(_probes.find(node))
		_probes.erase(node)
