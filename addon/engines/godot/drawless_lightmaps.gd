@tool
extends Node
## Gives a level its lightmaps, light probes and reflections when it enters the tree.
## drawless_import.gd adds this node.
##
## The texture arrays are made here because an import with --headless would save them empty.

const MOST_ROOMS := {"gl_compatibility": 2, "mobile": 8}  # the reflection probes that one mesh can have
const FADE_SECONDS := 0.3  # in which a room's highlights come and go
const DOORWAY := 0.5  # metres outside a room within which the camera counts as in it
const ATLAS_SIZE := "rendering/reflections/reflection_atlas/reflection_size"
const FITTED_ATLAS_SIZE := 64  # drawless_atlas.gd sets it
const ALL_LAYERS := (1 << 20) - 1

## For each mesh: its "path" from the level's root, its "image" and its "tile".
@export var users: Array[Dictionary] = []
## Whether rooms get reflection probes. Switch it off to place your own.
@export var reflections := true
@export_storage var probes := PackedByteArray()
@export_storage var probe_scale := 1.0
## drawless_probes.gd. An export of selected scenes takes what the scene refers to, and not what its scripts preload.
@export_storage var unpacker: Script

var _rooms: Array[ReflectionProbe] = []
var _key_lights: Array[Node3D] = []  # for each room
var _fades := PackedFloat64Array()
var _most_rooms := 0
var _distances := PackedFloat64Array()


func _enter_tree() -> void:
	if probes:
		get_tree().node_added.connect(_light)
		for node in get_tree().root.find_children("*", "VisualInstance3D", true, false):
			if node.is_inside_tree():  # the rest are about to be added
				_light(node)


func _exit_tree() -> void:
	if get_tree().node_added.is_connected(_light):
		get_tree().node_added.disconnect(_light)


func _ready() -> void:
	var by_size := {}
	for user in users:
		by_size.get_or_add(user.image.get_size(), []).append(user)
	for alike: Array in by_size.values():
		add_child(_lightmap_for(alike))
	set_process(false)
	if probes:
		_add_probes()


## A batch spans more rooms than some renderers give one mesh, so only those nearest to the camera reflect.
## Key lights cast no shadows, so only those of the camera's own room are on.
func _process(delta: float) -> void:
	var camera := get_viewport().get_camera_3d()
	if not camera or not _rooms[0].is_inside_tree():
		return
	for number in _rooms.size():
		var room := _rooms[number]
		var beyond := room.to_local(camera.global_position).abs() - room.size / 2
		_distances[number] = beyond.max(Vector3.ZERO).length() + number * 1e-4
	for number in _rooms.size():
		var nearer := 0
		for distance in _distances:
			nearer += int(distance < _distances[number])
		var mask := ALL_LAYERS if nearer < _most_rooms else 0
		if _rooms[number].reflection_mask != mask:
			_rooms[number].reflection_mask = mask
		var is_inside := nearer == 0 and _distances[number] < DOORWAY * probe_scale
		_fade(number, move_toward(_fades[number], float(is_inside), delta / FADE_SECONDS))


func _fade(room: int, share: float) -> void:
	if share != _fades[room]:
		_fades[room] = share
		_key_lights[room].visible = share > 0
		for number in _key_lights[room].get_child_count():
			_key_lights[room].get_child(number).light_specular = share * unpacker.HIGHLIGHT_GAIN / 2  # Godot doubles it


## Godot gives probes only to meshes whose GI mode is Dynamic, and Static is the default. A lightmap still comes first.
func _light(node: Node) -> void:
	if node is GeometryInstance3D:
		RenderingServer.instance_geometry_set_flag(
				node.get_instance(), RenderingServer.INSTANCE_FLAG_USE_DYNAMIC_GI, true)
	elif node is ReflectionProbe and node.owner and ProjectSettings.get_setting(ATLAS_SIZE) == FITTED_ATLAS_SIZE:
		push_warning("Drawless: %s is blurred by the small reflection atlas that the import chose. Raise %s."
				% [node.name, ATLAS_SIZE])


func _add_probes() -> void:
	var unpacked: RefCounted = unpacker.new(probes, probe_scale)
	if not unpacked.is_readable():
		push_warning("Drawless: the light probes of %s cannot be read. Export it again." % get_parent().name)
		return
	var holder := Node3D.new()
	holder.add_child(unpacked.light_probes(get_parent().global_basis.orthonormalized()))
	if reflections:
		_rooms = unpacked.reflections()
	for number in _rooms.size():
		_key_lights.append(unpacked.key_lights(number))
		holder.add_child(_rooms[number])
		holder.add_child(_key_lights[number])
	_distances.resize(_rooms.size())
	_fades.resize(_rooms.size())
	_most_rooms = MOST_ROOMS.get(RenderingServer.get_current_rendering_method(), _rooms.size())
	set_process(not _rooms.is_empty())
	get_parent().add_child.call_deferred(holder, false, INTERNAL_MODE_BACK)  # where it follows the level


func _lightmap_for(alike: Array) -> LightmapGI:
	var images: Array[Image] = []
	var data := LightmapGIData.new()
	for user: Dictionary in alike:
		if user.image not in images:
			images.append(user.image)
		data.add_user("../../%s" % user.path, user.tile, images.find(user.image), -1)
	var array := Texture2DArray.new()
	array.create_from_images(images)
	data.lightmap_textures = [array]
	var lightmap := LightmapGI.new()
	lightmap.light_data = data
	RenderingServer.instance_set_ignore_culling(lightmap.get_instance(), true)  # without probes it has no bounds
	return lightmap
