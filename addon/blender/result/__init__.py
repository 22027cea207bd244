"""Builds a level as a scene, and keeps track of that scene in a session."""
