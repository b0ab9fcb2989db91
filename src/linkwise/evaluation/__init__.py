"""Protocols that hide links and measure how well methods find them. They return plain data."""
