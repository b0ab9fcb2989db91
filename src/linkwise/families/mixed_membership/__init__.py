"""Models in which each node divides itself among roles."""
