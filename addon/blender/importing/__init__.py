"""Prepares files for Blender's importers, and adds what those leave out."""
