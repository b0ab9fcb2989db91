"""The methods that are compared when the user names none."""

from linkwise.evaluation.protocol import Protocol
from linkwise.families import registry
from linkwise.graph import Graph

_ANY_SIZE = 10**12
_FEW_RELATIONS = 8
_MOST_LINKS = {
    "auto": _ANY_SIZE,
    "resource-allocation": _ANY_SIZE,
    "adamic-adar": _ANY_SIZE,
    "jaccard": _ANY_SIZE,
    "preferential-attachment": _ANY_SIZE,
    "l3": 2_000_000,
    "katz": 50_000,
    "rooted-pagerank": 50_000,
    "low-rank": 50_000,
    "dcsbm": 20_000,
}
"""One or two of each family, up to the size at which each takes more than seconds."""


def default_methods(graph: Graph, protocol: Protocol) -> list[str]:
    if protocol.split == "pairs" and graph.relations is not None:
        # Most methods give all relations of a pair one score, and auto trains once for each.
        return ["auto"] * (len(graph.relations) <= _FEW_RELATIONS) + ["irm", "random"]
    kinds = {kind for kind in ("directed", "bipartite") if getattr(graph, kind)}
    names = (name for name, most in _MOST_LINKS.items() if graph.n_edges <= most)
    return [name for name in names if kinds <= registry.method_class(name).tags]
