extends SceneTree
## After "--": a level, and the looks of test_probes.py as JSON. Prints the mean linear colour of each,
## of a skinned ball, of the last ball and what is behind it under the game's flashlight,
## and the bytes of all textures.

const SIZE := 16


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	var view := SubViewport.new()
	view.size = Vector2i(SIZE, SIZE)
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	var level: Node3D = load(arguments[0]).instantiate()
	level.transform = Transform3D(Basis(Vector3.UP, 2), Vector3(40, 5, 0))
	var camera := Camera3D.new()
	camera.fov = 25
	root.add_child(view)
	view.add_child(level)
	view.add_child(camera)
	await process_frame
	camera.make_current()
	var own := MeshInstance3D.new()
	own.mesh = SphereMesh.new()
	own.scale = Vector3.ONE * 0.6
	own.material_override = StandardMaterial3D.new()
	view.add_child(own)
	var answers := []
	for look: Array in JSON.parse_string(arguments[1]):
		var at := Vector3(look[0][0], look[0][1], look[0][2])
		var from := Vector3(look[1][0], look[1][1], look[1][2]).normalized() * 0.9
		own.visible = look[2]
		own.position = level.to_global(at)
		camera.look_at_from_position(level.to_global(at + from), own.position)
		answers.append(await _colour_of(view))
	var last := camera.transform
	var rig := _rigged_ball(own.position, level.to_global(Vector3(-3, 1.2, 0.2)))
	view.add_child(rig)
	camera.look_at_from_position(level.to_global(Vector3(-3, 1.84, 0.84)), level.to_global(Vector3(-3, 1.2, 0.2)))
	var skinned := await _colour_of(view)
	rig.free()
	camera.transform = last
	camera.add_child(SpotLight3D.new())
	var flashlit := [await _colour_of(view)]
	own.hide()
	flashlit.append(await _colour_of(view))
	print("ANSWER ", JSON.stringify({"colours": answers, "skinned": skinned, "flashlit": flashlit,
			"texture_bytes": RenderingServer.get_rendering_info(RenderingServer.RENDERING_INFO_TEXTURE_MEM_USED)}))
	quit()


## A ball whose nodes stand at one place, and whose bone carries it to another.
func _rigged_ball(place: Vector3, posed: Vector3) -> Skeleton3D:
	var rig := Skeleton3D.new()
	rig.position = place
	rig.set_bone_pose_position(rig.add_bone("Root"), posed - place)
	var arrays := SphereMesh.new().get_mesh_arrays()
	arrays[Mesh.ARRAY_BONES] = PackedInt32Array()
	arrays[Mesh.ARRAY_WEIGHTS] = PackedFloat32Array()
	for vertex in arrays[Mesh.ARRAY_VERTEX].size():
		arrays[Mesh.ARRAY_VERTEX][vertex] *= 0.6
		arrays[Mesh.ARRAY_BONES].append_array([0, 0, 0, 0])
		arrays[Mesh.ARRAY_WEIGHTS].append_array([1, 0, 0, 0])
	var ball := MeshInstance3D.new()
	ball.mesh = ArrayMesh.new()
	ball.mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays)
	ball.material_override = StandardMaterial3D.new()
	ball.skeleton = ".."
	rig.add_child(ball)
	return rig


func _colour_of(view: SubViewport) -> Array:
	for frame in 16:  # Godot fades a probe's light in, and captures a reflection over several frames
		await RenderingServer.frame_post_draw
	var image := view.get_texture().get_image()
	var sum := Color.BLACK
	for pixel in SIZE * SIZE:
		sum += image.get_pixel(pixel % SIZE, pixel / SIZE).srgb_to_linear() / (SIZE * SIZE)
	return [sum.r, sum.g, sum.b]
