"""Methods that are trained on the graph's own links."""
