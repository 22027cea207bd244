"""Levels of detail: simplifying meshes, and measuring what that changes."""
