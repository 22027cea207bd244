@tool
extends Node
## Gives a level its lightmaps when it enters the tree. drawless_import.gd adds this node.
##
## The texture arrays are made here because an import with --headless would save them empty.

## For each mesh: its "path" from the level's root, its "image" and its "tile".
@export var users: Array[Dictionary] = []


func _ready() -> void:
	var by_size := {}
	for user in users:
		by_size.get_or_add(user.image.get_size(), []).append(user)
	for alike: Array in by_size.values():
		add_child(_lightmap_for(alike))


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
