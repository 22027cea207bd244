extends SceneTree
## Runs a saved scene that holds the level after "--", with a reflection probe of the user's before it and after it.


func _initialize() -> void:
	await process_frame
	var game := Node3D.new()
	var level: Node = load(OS.get_cmdline_user_args()[0]).instantiate()
	var nodes := {"Mirror": ReflectionProbe.new(), "Level": level, "Pond": ReflectionProbe.new()}
	for name: String in nodes:
		nodes[name].name = name
		game.add_child(nodes[name])
		nodes[name].owner = game
	var saved := PackedScene.new()
	saved.pack(game)
	game.free()
	root.add_child(saved.instantiate())
	await process_frame
	await process_frame
	quit()
