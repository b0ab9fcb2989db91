"""Scores from the paths between two nodes, and methods that build on another score."""
