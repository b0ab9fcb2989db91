"""Random graphs from the models behind the methods, with the truth that made them."""

from linkwise.generators.geometric import GeometricGraph, geometric_graph

__all__ = ["GeometricGraph", "geometric_graph"]
