"""Sorts and reorders the user's own meshes, on request."""
