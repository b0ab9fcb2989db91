import numpy as np

from linkwise.arrays import Floats
from linkwise.families.neighborhood._base import NeighborSum
from linkwise.graph import Graph
from linkwise.predictor import State


class ResourceAllocation(NeighborSum):
    """Common neighbours, each counted by one over its degree.

    The sum over common neighbours z of 1 / k(z) (Zhou, Lü and Zhang 2009). When weighted, of
    (w(u,z) + w(z,v)) / s(z), with strengths s (Lü and Zhou 2010).
    """

    name = "resource-allocation"

    def middle_weights(self, graph: Graph, state: State, size: Floats) -> Floats:
        return 1 / np.where(size > 0, size, 1)
