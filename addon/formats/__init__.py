"""Files from the model. Nothing here needs Blender."""
