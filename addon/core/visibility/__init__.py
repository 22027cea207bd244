"""What can be seen from a point or from a region."""
