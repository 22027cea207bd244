"""Decides which triangles share a draw call and in which order, and works out what that costs."""
