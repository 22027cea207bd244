"""Where a player can go in a triangle soup."""
