"""Blender's data to the model and back, and the work that only Blender can do."""
