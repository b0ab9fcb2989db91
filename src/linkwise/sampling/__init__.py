"""Drawing links and non-links from a graph."""
