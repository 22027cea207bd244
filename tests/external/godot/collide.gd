extends SceneTree
## After "--": a level, and JSON with the X of some rays. Prints what each ray hits on its way down, where a character
## that is dropped there stands, and what the rays hit once the level's clips have played and its Chest is freed.


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	var places: Array = JSON.parse_string(arguments[1])
	var level: Node3D = load(arguments[0]).instantiate()
	root.add_child(level)
	var answer := {"before": await hits(places), "shapes": shape_count(level)}
	answer.stands = places.map(drop)
	var player: AnimationPlayer = level.find_child("AnimationPlayer")
	level.find_child("Chest").free()
	for title in player.get_animation_list():
		var clip := player.get_animation(title)
		for track in range(clip.get_track_count() - 1, -1, -1):
			if clip.track_get_key_count(track) == 1:  # Godot adds these, which undo the other clips
				clip.remove_track(track)
		player.play(title)
		player.seek(clip.length, true)
	answer.after = await hits(places)
	print("ANSWER ", JSON.stringify(answer))
	quit()


func hits(places: Array) -> Array:
	for frame in 3:
		await physics_frame
	return places.map(func(x: float) -> Variant:
		var ray := PhysicsRayQueryParameters3D.create(Vector3(x, 9, 0.013), Vector3(x, -9, 0.013))
		var hit := root.world_3d.direct_space_state.intersect_ray(ray)
		return [hit.collider.get_meta("source"), hit.position.y, hit.collider.get_meta("extras")] if hit else null)


func drop(x: float) -> float:
	var character := CharacterBody3D.new()
	var collider := CollisionShape3D.new()
	collider.shape = CapsuleShape3D.new()
	collider.shape.radius = 0.2
	collider.position.y = 1
	character.add_child(collider)
	character.position = Vector3(x, 3, 0)
	root.add_child(character)
	for step in 50:
		character.move_and_collide(Vector3.DOWN * 0.1)
	var height := character.position.y
	character.free()
	return height


func shape_count(level: Node) -> int:
	var shapes := {}
	for collider: CollisionShape3D in level.find_children("*", "CollisionShape3D"):
		shapes[collider.shape] = true
	return shapes.size()
