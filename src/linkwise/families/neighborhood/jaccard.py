from linkwise.families.neighborhood._base import Overlap
from linkwise.kernels import wedges


class Jaccard(Overlap):
    """The share of the two nodes' neighbours that they have in common.

    c / (k(u) + k(v) - c), with c common neighbours and degrees k (Jaccard 1901).
    """

    name = "jaccard"
    divisor = wedges.UNION
