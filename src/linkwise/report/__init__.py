"""Plots and HTML, from results that are already plain data."""
