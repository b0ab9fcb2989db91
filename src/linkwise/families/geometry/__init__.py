"""Scores from the theory that nodes link when they are close in a hidden space."""
