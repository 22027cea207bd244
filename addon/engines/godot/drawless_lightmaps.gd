@tool
extends Node
## Gives a level its lightmaps, light probes and reflections when it enters the tree.
## drawless_import.gd adds this node.
##
## The texture arrays are made here because an import with --headless would save them empty.

const Probes := preload("drawless_probes.gd")

## For each mesh: its "path" from the level's root, its "image" and its "tile".
@export var users: Array[Dictionary] = []
## Whether rooms get reflection probes. Switch it off to place your own.
@export var reflections := true
@export_storage var probes := PackedByteArray()
@export_storage var probe_scale := 1.0


func _enter_tree() -> void:
	if probes:
		get_tree().node_added.connect(_light)
		for node in get_tree().root.find_children("*", "GeometryInstance3D", true, false):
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
	if probes:
		_add_probes()


## Godot gives probes only to meshes whose GI mode is Dynamic, and Static is the default. A lightmap still comes first.
func _light(node: Node) -> void:
	if node is GeometryInstance3D and node.gi_mode == GeometryInstance3D.GI_MODE_STATIC:
		RenderingServer.instance_geometry_set_flag(
				node.get_instance(), RenderingServer.INSTANCE_FLAG_USE_DYNAMIC_GI, true)


func _add_probes() -> void:
	var unpacked := Probes.new(probes, probe_scale)
	if not unpacked.is_readable():
		push_warning("Drawless: the light probes of %s cannot be read. Export it again." % get_parent().name)
		return
	var holder := Node3D.new()
	holder.add_child(unpacked.light_probes())
	for reflection: ReflectionProbe in unpacked.reflections() if reflections else []:
		holder.add_child(reflection)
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
