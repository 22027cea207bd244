"""Reads kept objects as the model's nodes, skins, morphs and clips."""
