"""Models that give each node a place in a space."""
