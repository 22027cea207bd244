extends SceneTree
## After "--": levels. Prints what LightmapGI would find in each: its meshes, with their corners and lightmap UVs.


func _initialize() -> void:
	await process_frame
	var files := {}
	for path in OS.get_cmdline_user_args():
		var level: Node = load(path).instantiate()
		root.add_child(level)
		files[path] = {"multimeshes": level.find_children("*", "MultiMeshInstance3D").size(),
				"meshes": level.find_children("*", "MeshInstance3D").map(describe)}
		level.free()
	print("ANSWER ", JSON.stringify(files))
	quit()


func describe(instance: MeshInstance3D) -> Dictionary:
	var corners := []
	var uvs := []
	for surface in instance.mesh.get_surface_count():
		var arrays := instance.mesh.surface_get_arrays(surface)
		for index in arrays[Mesh.ARRAY_INDEX]:
			var point: Vector3 = instance.global_transform * arrays[Mesh.ARRAY_VERTEX][index]
			corners.append([point.x, point.y, point.z])
			if arrays[Mesh.ARRAY_TEX_UV2]:
				uvs.append([arrays[Mesh.ARRAY_TEX_UV2][index].x, arrays[Mesh.ARRAY_TEX_UV2][index].y])
	var size := instance.mesh.lightmap_size_hint
	return {"name": instance.name, "corners": corners, "uvs": uvs, "size": [size.x, size.y],
			"is_static": instance.gi_mode == GeometryInstance3D.GI_MODE_STATIC}
