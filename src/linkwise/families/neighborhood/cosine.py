from linkwise.families.neighborhood._base import Overlap
from linkwise.kernels import wedges


class Cosine(Overlap):
    """The cosine of the two nodes' rows of the adjacency matrix.

    c / sqrt(k(u) k(v)), with c common neighbours and degrees k (Salton's index). When weighted,
    it is the cosine of the rows of weights.
    """

    name = "cosine"
    divisor = wedges.GEOMETRIC_MEAN
    combine = wedges.PRODUCT
