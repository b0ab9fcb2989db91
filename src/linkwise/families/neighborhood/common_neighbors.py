import numpy as np

from linkwise.arrays import Floats
from linkwise.families.neighborhood._base import NeighborSum
from linkwise.graph import Graph
from linkwise.predictor import State


class CommonNeighbors(NeighborSum):
    """The number of neighbours that the two nodes share.

    When weighted, the sum over them of w(u,z) + w(z,v) (Lü and Zhou 2010).
    """

    name = "common-neighbors"

    def middle_weights(self, graph: Graph, state: State, size: Floats) -> Floats:
        return np.ones_like(size)
