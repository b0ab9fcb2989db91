"""A graph's content as plain values, to compare with what a test expects."""


def links(graph):
    """``a-b`` or ``a>b`` for each distinct link, sorted and joined by spaces."""
    ends = graph.index.frame(graph.links.source, graph.links.target).rows()
    return " ".join(f"{a}{'>' if graph.directed else '-'}{b}" for a, b in ends)


def rows(graph):
    return graph.to_frame().rows()


def attributes(graph):
    return {} if graph.attributes is None else graph.attributes.to_dict(as_series=False)
