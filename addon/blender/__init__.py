"""Converts Blender's data to the model and back, and does the work that only Blender can do."""
