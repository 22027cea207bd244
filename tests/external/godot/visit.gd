extends SceneTree
## After "--": the level of tests/halls.py. Prints what the first frame after each change draws, beside a frame with
## the level's Visibility hidden.

const WEST := Transform3D(Basis(Vector3.UP, -PI / 2), Vector3(-12, 1.5, 0))  # both look at both halls
const EAST := Transform3D(Basis(Vector3.UP, PI / 2), Vector3(12, 1.5, 0))
const ELSEWHERE := Transform3D(Basis(Vector3(0.6, 0.8, 0), 1.0) * 3, Vector3(40, -7, 200))

var answer := {}
var camera := add_camera(null)
var sun := DirectionalLight3D.new()
var level: Node3D


func _initialize() -> void:
	await process_frame
	sun.rotation = Vector3(-1, 0.5, 0)
	camera.get_parent().add_child(sun)
	level = add_level()
	await look("west", func(): camera.transform = WEST)
	await look("east", func(): camera.transform = EAST)
	await look("taken out and put back", func():
		var parent := level.get_parent()
		parent.remove_child(level)
		parent.add_child(level)
		camera.transform = WEST)
	await look("outside", func(): camera.position.x = -30)
	camera.transform = WEST
	await look("orthographic", func(): camera.set_orthogonal(8, 0.05, 100))
	await look("near plane beyond the wall", func(): camera.set_perspective(75, 17, 100))
	camera.set_perspective(75, 0.05, 100)
	await look("shadows", func(): sun.shadow_enabled = true)
	sun.shadow_enabled = false
	await visit_walls()
	await visit_kept()
	await visit_cameras()
	await visit_minimap()
	await look("moved", func():
		level.transform = ELSEWHERE
		camera.transform = (ELSEWHERE * EAST).orthonormalized())
	await look("twice", func():
		add_level().position.x = 100
		camera.transform = WEST.translated(Vector3(100, 0, 0))
		camera.far = 40)
	print("ANSWER ", JSON.stringify(answer))
	quit()


func visit_walls() -> void:
	var wall: MeshInstance3D = level.find_children("Batch_*", "MeshInstance3D")[0]
	var own: BaseMaterial3D = wall.mesh.surface_get_material(0)
	var glass := StandardMaterial3D.new()
	glass.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	await look("batch hidden", wall.hide)
	wall.show()
	await look("batch of glass", func(): wall.material_override = glass)
	await look("batch repainted", func(): wall.material_override = StandardMaterial3D.new())
	wall.material_override = null
	await look("material faded", func(): own.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA)
	own.transparency = BaseMaterial3D.TRANSPARENCY_DISABLED


func visit_kept() -> void:
	var crate: Node3D = level.find_child("Crate")
	var skeleton: Skeleton3D = level.find_child("Skeleton3D")
	await look("crate carried over", func(): crate.position.x = -8)
	await look("crate hidden by the game", crate.hide)
	await look("hero walked over", func(): skeleton.set_bone_pose_position(0, Vector3(-9, 0.6, 0)))
	await look("crate freed", crate.free)
	skeleton.reset_bone_poses()


func visit_cameras() -> void:
	var second := add_camera(camera.get_world_3d())
	await look("second camera", func(): second.transform = EAST, second)
	await look("second camera gone", second.get_parent().free)
	var probe := ReflectionProbe.new()
	probe.update_mode = ReflectionProbe.UPDATE_ALWAYS
	probe.position = EAST.origin
	probe.size = Vector3.ONE
	await look("probe", level.add_child.bind(probe))
	await look("probe that updates once", func(): probe.update_mode = ReflectionProbe.UPDATE_ONCE)
	for frame in 30:
		await frame_after(Callable())
	await look("probe done", Callable())
	probe.free()


func visit_minimap() -> void:
	var above := add_camera(camera.get_world_3d())
	var map: SubViewport = above.get_parent()
	above.set_orthogonal(40, 0.05, 100)
	above.transform = Transform3D(Basis(Vector3.RIGHT, -PI / 2), Vector3(0, 30, 0))
	await look("minimap that updates once", func(): map.render_target_update_mode = SubViewport.UPDATE_ONCE)
	await look("minimap done", Callable())
	var picture := TextureRect.new()
	picture.texture = map.get_texture()
	root.add_child(picture)
	map.render_target_update_mode = SubViewport.UPDATE_WHEN_VISIBLE
	for title in ["minimap closed", "minimap open", "minimap closed again"]:
		picture.visible = title == "minimap open"
		for frame in 3:
			await frame_after(Callable())
		await look(title, Callable())
	picture.free()
	map.free()


func look(title: String, change: Callable, through := camera) -> void:
	await frame_after(Callable())
	await frame_after(change)
	var view := through.get_viewport()
	var picture := view.get_texture().get_image().get_data()
	answer[title] = {"drawn": triangles(view, 0), "casting": triangles(view, 1)}
	var switches := root.find_children("Visibility", "", true, false)
	await frame_after(func(): for each in switches: each.hide())
	answer[title].merge({"all": triangles(view, 0), "all_casting": triangles(view, 1),
			"same": picture == view.get_texture().get_image().get_data()})
	for each in switches:
		each.show()


func frame_after(change: Callable) -> void:
	await process_frame
	if change:
		change.call()
	await RenderingServer.frame_post_draw


func triangles(view: Viewport, kind: Viewport.RenderInfoType) -> int:
	return view.get_render_info(kind, Viewport.RENDER_INFO_PRIMITIVES_IN_FRAME)


func add_level() -> Node3D:
	var added: Node3D = load(OS.get_cmdline_user_args()[0]).instantiate()
	camera.get_parent().add_child(added)
	return added


func add_camera(world: World3D) -> Camera3D:
	var view := SubViewport.new()
	view.size = Vector2i(96, 64)
	view.world_3d = world if world else World3D.new()
	view.mesh_lod_threshold = 0
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	var added := Camera3D.new()
	view.add_child(added)
	root.add_child(view)
	return added
