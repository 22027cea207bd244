# Prints each texture's width and whether it has mipmaps, and saves it. The arguments are a level and a folder.
extends SceneTree


func _init() -> void:
	var arguments := OS.get_cmdline_user_args()
	var level: Node = load("res://" + arguments[0]).instantiate()
	var found := {}
	for node in level.find_children("*", "MeshInstance3D"):
		for surface in node.mesh.get_surface_count():
			var material: BaseMaterial3D = node.mesh.surface_get_material(surface)
			var textures := {"colour": material.albedo_texture, "normal": material.normal_texture}
			for slot in textures:
				if textures[slot]:
					var image: Image = textures[slot].get_image()
					found.get_or_add(material.resource_name, {})[slot] = [image.get_width(), image.has_mipmaps()]
					image.decompress()
					image.save_png(arguments[1].path_join("%s %s.png" % [material.resource_name, slot]))
	print("ANSWER ", JSON.stringify(found))
	level.free()
	quit()
