import numpy as np

from linkwise.arrays import Floats
from linkwise.families.neighborhood._base import NeighborSum
from linkwise.graph import Graph
from linkwise.predictor import State


class AdamicAdar(NeighborSum):
    """Common neighbours, each counted by one over the logarithm of its degree.

    The sum over common neighbours z of 1 / ln k(z) (Adamic and Adar 2003). When weighted, of
    (w(u,z) + w(z,v)) / ln(1 + s(z)), with strengths s (Lü and Zhou 2010).
    """

    name = "adamic-adar"

    def middle_weights(self, graph: Graph, state: State, size: Floats) -> Floats:
        if self.weighted:
            return 1 / np.log1p(np.where(size > 0, size, 1))
        # A node with fewer than two links is nobody's common neighbour.
        return 1 / np.log(np.maximum(size, 2))
