extends SceneTree
## After "--": a folder for pictures, a level, and a JSON file of views. Prints the draw calls of each.


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	var view := SubViewport.new()
	view.transparent_bg = true
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	var camera := Camera3D.new()
	var sun := DirectionalLight3D.new()
	sun.rotation = Vector3(-0.7, 0.5, 0)
	sun.directional_shadow_mode = DirectionalLight3D.SHADOW_ORTHOGONAL
	sun.directional_shadow_max_distance = 400
	var level: Node = load(arguments[1]).instantiate()
	for node in [camera, sun, level]:
		view.add_child(node)
	root.add_child(view)
	var ranges := {}
	for mesh: GeometryInstance3D in level.find_children("*", "GeometryInstance3D"):
		ranges[mesh] = mesh.visibility_range_end
	var draws := []
	for each: Dictionary in JSON.parse_string(FileAccess.get_file_as_string(arguments[2])):
		await process_frame
		var has_cards: bool = each.get("cards", true)
		for mesh: GeometryInstance3D in ranges:
			mesh.visibility_range_end = ranges[mesh] if has_cards else 0
			mesh.visible = has_cards or not mesh.name.begins_with("Impostors")
			if each.get("mipmaps", true) == false and not mesh.name.begins_with("Impostors"):
				mesh.multimesh.mesh.surface_get_material(0).texture_filter = BaseMaterial3D.TEXTURE_FILTER_LINEAR
		view.debug_draw = Viewport.DEBUG_DRAW_UNSHADED if each.get("unshaded", false) else Viewport.DEBUG_DRAW_DISABLED
		view.size = Vector2i(each.size[0], each.size[1])
		camera.fov = each.get("fov", 70)
		sun.shadow_enabled = each.get("shadows", false)
		camera.look_at_from_position(Vector3(each.eye[0], each.eye[1], each.eye[2]),
				Vector3(each.target[0], each.target[1], each.target[2]))
		await RenderingServer.frame_post_draw
		view.get_texture().get_image().save_png("%s/%d.png" % [arguments[0], draws.size()])
		draws.append(view.get_render_info(Viewport.RENDER_INFO_TYPE_VISIBLE, Viewport.RENDER_INFO_DRAW_CALLS_IN_FRAME))
	print("ANSWER ", JSON.stringify(draws))
	quit()
