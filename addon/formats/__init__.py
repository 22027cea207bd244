"""Reads and writes the files of a level. Nothing here needs Blender."""
