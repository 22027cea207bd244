extends RefCounted
## Finds the view cells from which a level is about to be drawn. drawless_visibility.gd asks it before each frame.
##
## Godot calls no script between two viewports, so one frame has to serve every camera and reflection probe.

const Sets := preload("drawless_sets.gd")
const PROBE_FRAMES := 30  # Godot renders the probes that update once in turn, each in fewer frames than this

## The first `count` entries are the cells in use. A count of 0 means that everything is to be drawn.
var cells := PackedInt32Array()
var count := 0

var _sets: Sets
var _viewports: Array[Viewport] = []
var _watches := {}  # by viewport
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
					and camera.near * eye.basis.z.length() <= maxf(_sets.side, 1))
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
	if viewport.disable_3d or viewport is not SubViewport:
		return not viewport.disable_3d and viewport.visible
	match viewport.render_target_update_mode:
		SubViewport.UPDATE_DISABLED:
			return false
		SubViewport.UPDATE_ONCE:  # the node goes on saying so after that frame
			var mode := RenderingServer.viewport_get_update_mode(viewport.get_viewport_rid())
			return mode != RenderingServer.VIEWPORT_UPDATE_DISABLED
		SubViewport.UPDATE_WHEN_VISIBLE:
			if not _watches.has(viewport):
				_watches[viewport] = Watch.new(viewport)
			return _watches[viewport].was_drawn() or not viewport.canvas_cull_mask
	return true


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
		_watches.erase(node)
	elif node is ReflectionProbe and node in _probes:
		_probe_places.remove_at(_probes.find(node))
		_probes.erase(node)


## Tells whether a viewport was drawn in the last frame. Godot has no call for that, but notifies a canvas item.
class Watch:
	const EVERYWHERE := Rect2(-1e6, -1e6, 2e6, 2e6)
	const FIRST_FRAMES := 3  # in which it counts as drawn, since Godot starts on it only once its texture was shown

	var _canvas := RenderingServer.canvas_create()
	var _item := RenderingServer.canvas_item_create()
	var _is_drawn := false
	var _trusted_from := Engine.get_frames_drawn() + FIRST_FRAMES

	func _init(viewport: Viewport) -> void:
		RenderingServer.viewport_attach_canvas(viewport.get_viewport_rid(), _canvas)
		RenderingServer.canvas_item_set_parent(_item, _canvas)
		RenderingServer.canvas_item_set_visibility_layer(_item, 0xFFFFFFFF)
		RenderingServer.canvas_item_set_visibility_notifier(
				_item, true, EVERYWHERE, set.bind("_is_drawn", true), set.bind("_is_drawn", false))

	func was_drawn() -> bool:
		return _is_drawn or Engine.get_frames_drawn() < _trusted_from

	func _notification(what: int) -> void:
		if what == NOTIFICATION_PREDELETE:
			RenderingServer.free_rid(_item)
			RenderingServer.free_rid(_canvas)
