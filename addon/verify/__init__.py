"""Compares the output with the input for `--verify`. `gltf` parses files, and `in_blender` opens them in Blender."""
