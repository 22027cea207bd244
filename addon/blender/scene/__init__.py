"""Reads a scene: what it shows, and which of its objects are kept."""
