extends SceneTree
## After "--": a level, then the X of each ball to drop on it. Prints where they rest, and how the level is built.


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	var level: Node = load(arguments[0]).instantiate()
	root.add_child(level)
	var balls := []
	for x in arguments.slice(1):
		var collider := CollisionShape3D.new()
		collider.shape = SphereShape3D.new()
		collider.shape.radius = 0.25
		balls.append(RigidBody3D.new())
		balls[-1].add_child(collider)
		balls[-1].position = Vector3(x.to_float(), 2, 0)
		root.add_child(balls[-1])
	for frame in 120:
		await physics_frame
	var shapes := {}
	for collider: CollisionShape3D in level.find_children("*", "CollisionShape3D"):
		shapes[collider.shape] = true
	print("ANSWER ", JSON.stringify({
		"heights": balls.map(func(ball): return ball.position.y),
		"shapes": shapes.size(),
		"multimeshes": level.find_children("*", "MultiMeshInstance3D").map(func(each): return {
			"count": each.multimesh.instance_count, "layers": each.layers, "cast_shadow": each.cast_shadow}),
	}))
	quit()
