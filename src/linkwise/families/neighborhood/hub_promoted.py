from linkwise.families.neighborhood._base import Overlap
from linkwise.kernels import wedges


class HubPromoted(Overlap):
    """Common neighbours over the smaller degree, which favours links to hubs.

    c / min(k(u), k(v)), with c common neighbours and degrees k (Ravasz and others 2002).
    """

    name = "hub-promoted"
    divisor = wedges.SMALLER
