from linkwise.families.neighborhood._base import Overlap
from linkwise.kernels import wedges


class Sorensen(Overlap):
    """Common neighbours over the mean of the two degrees.

    2 c / (k(u) + k(v)), with c common neighbours and degrees k (Sørensen 1948).
    """

    name = "sorensen"
    divisor = wedges.MEAN
