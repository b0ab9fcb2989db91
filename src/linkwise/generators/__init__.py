"""Random graphs from the models behind the methods, with the truth that made them."""

from linkwise.generators.geometric import GeometricGraph, geometric_graph
from linkwise.generators.latent_features import FeatureGraph, drift_graph, feature_graph
from linkwise.generators.roles import RoleGraph, mmsb_graph, power_law_graph

__all__ = [
    "FeatureGraph",
    "GeometricGraph",
    "RoleGraph",
    "drift_graph",
    "feature_graph",
    "geometric_graph",
    "mmsb_graph",
    "power_law_graph",
]
