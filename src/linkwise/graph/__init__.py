"""The graph: labelled nodes, the rows that link them, and compressed adjacency lists."""

from linkwise.graph.adjacency import Adjacency
from linkwise.graph.core import Graph, as_graph

__all__ = ["Adjacency", "Graph", "as_graph"]
