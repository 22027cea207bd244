"""Algorithms that find what can be seen from a point or from a region."""
