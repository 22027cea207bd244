"""Reads materials and images, and builds the materials of atlases."""
