extends SceneTree
## After "--": the level of released/make.py, and JSON with the X of some "eyes" and of some "rays" to cast down.
## Prints what each eye draws, and the height that each ray hits.

const SIZE := 64

var view := SubViewport.new()
var level: Node3D


func _initialize() -> void:
	await process_frame
	var asked: Dictionary = JSON.parse_string(OS.get_cmdline_user_args()[1])
	var camera := Camera3D.new()
	view.size = Vector2i(SIZE, SIZE)
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	level = load(OS.get_cmdline_user_args()[0]).instantiate()
	for light in level.find_children("*", "Light3D"):
		light.hide()  # so that all light is the lightmap's
	view.add_child(camera)
	view.add_child(level)
	root.add_child(view)

	var views := []
	for x in asked.eyes:
		camera.look_at_from_position(Vector3(x, 1.5, 0), Vector3(0, 1.5, 0))
		var seen := {"all": await triangles(false, false), "culled": await triangles(true, false),
				"simplified": await triangles(true, true)}
		var pixel := view.get_texture().get_image().get_pixel(SIZE / 2, SIZE - 3)
		views.append(seen.merged({"floor": [pixel.r8, pixel.g8, pixel.b8]}))
	await physics_frame
	var heights := []
	for x in asked.rays:
		var ray := PhysicsRayQueryParameters3D.create(Vector3(x, 2, 0.01), Vector3(x, -2, 0.01))
		var hit := level.get_world_3d().direct_space_state.intersect_ray(ray)
		heights.append(hit.position.y if hit else null)
	print("ANSWER ", JSON.stringify({"views": views, "heights": heights}))
	quit()


func triangles(use_visibility: bool, use_lods: bool) -> int:
	await process_frame
	level.get_node("Visibility").visible = use_visibility
	view.mesh_lod_threshold = 1 if use_lods else 0
	await RenderingServer.frame_post_draw
	return view.get_render_info(Viewport.RENDER_INFO_TYPE_VISIBLE, Viewport.RENDER_INFO_PRIMITIVES_IN_FRAME)
