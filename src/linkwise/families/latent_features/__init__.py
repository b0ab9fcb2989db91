"""Models in which each node owns binary features that attract or repel each other."""
