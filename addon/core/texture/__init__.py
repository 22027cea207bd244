"""Atlases and lightmaps: layout, unwrapping and filtering."""
