"""Which triangles share a draw call, in which order, and what that costs."""
