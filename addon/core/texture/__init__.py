"""Lays out, samples, filters and codes images, atlases and lightmaps."""
