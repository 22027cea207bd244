extends "visit.gd"
## After "--": the level of test_doors.py, whose doors it opens and shuts.

const EYE := Transform3D(Basis(Vector3.UP, -PI / 2), Vector3(1, 1.5, 0))
const ENEMY := AABB(Vector3(20.5, 0.5, -0.5), Vector3.ONE)


func _initialize() -> void:
	await process_frame
	sun.rotation = Vector3(-1, -1, 0)
	camera.get_parent().add_child(sun)
	camera.transform = EYE
	level = add_level()
	var near: MeshInstance3D = level.find_child("Near")
	var far: MeshInstance3D = level.find_child("Far")
	var glass := StandardMaterial3D.new()
	glass.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	glass.albedo_color.a = 0.3
	await step("shut", func(): pass)
	await step("far door gone", far.hide)
	await step("near door ajar", func(): near.position.z += 0.8)
	await step("far door back", far.show)
	await step("near door back", func(): near.position.z -= 0.8)
	await step("faded", func(): near.material_override = glass)
	await step("opaque again", func(): near.material_override = null)
	await step("level moved", func():
		level.transform = Transform3D(Basis(Vector3.UP, 1), Vector3(40, 0, 0))
		camera.transform = level.transform * EYE)
	await step("near door freed", near.free)
	print("ANSWER ", JSON.stringify(answer))
	quit()


func step(title: String, change: Callable) -> void:
	var asked := {}
	await look(title, func():
		change.call()
		asked.sees_enemy = level.get_node("Visibility").can_see(level.transform * ENEMY))
	answer[title].merge(asked)
