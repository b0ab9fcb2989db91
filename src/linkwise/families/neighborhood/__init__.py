"""Scores from the neighbours of the two ends."""
