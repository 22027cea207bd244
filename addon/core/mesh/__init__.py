"""Indexed triangles: welding, placing, splitting, and the orders that suit a GPU's vertex stages."""
