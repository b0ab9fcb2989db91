"""Scores from random walks."""
