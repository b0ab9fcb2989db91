"""One reader per graph format. Each gives a network, and the line that each link came from."""
