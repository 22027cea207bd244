"""What Blender's importers need before them, and what they leave undone."""
