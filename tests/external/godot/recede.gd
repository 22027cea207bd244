extends SceneTree
## After "--": a folder for pictures, a level, then heights to look down from. Prints the triangles drawn from each.


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	var view := SubViewport.new()
	view.size = Vector2i(256, 256)
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	var camera := Camera3D.new()
	var sun := DirectionalLight3D.new()
	camera.rotation.x = -PI / 2
	sun.rotation.x = -1
	var level: Node = load(arguments[1]).instantiate()
	for node in [camera, sun, level]:
		view.add_child(node)
	root.add_child(view)
	var meshes := level.find_children("*", "GeometryInstance3D")
	for number in meshes.size():
		meshes[number].layers = 1 << number
	var answer := {}
	for number in meshes.size():
		camera.cull_mask = 1 << number
		var drawn := []
		for height in arguments.slice(2):
			for threshold in [0, 1]:
				await process_frame
				camera.position.y = height.to_float()
				view.mesh_lod_threshold = threshold
				await RenderingServer.frame_post_draw
				view.get_texture().get_image().save_png(
						"%s/%s %s %d.png" % [arguments[0], meshes[number].name, height, threshold])
			drawn.append(view.get_render_info(Viewport.RENDER_INFO_TYPE_VISIBLE, Viewport.RENDER_INFO_PRIMITIVES_IN_FRAME))
		answer[meshes[number].name] = drawn
	print("ANSWER ", JSON.stringify(answer))
	quit()
