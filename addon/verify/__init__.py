"""`--verify`: output against input. `gltf` compares parsed files; `in_blender`, all that Blender opens."""
