"""The latent feature relational model."""

from linkwise.families.latent_features._sampled import Sampled


class LFRM(Sampled):
    """Binary node features, whose number is learned, that attract or repel each other.

    P(link) = sigmoid(z_i' W z_j + beta' x_ij + offset), with an Indian buffet process prior on Z
    and Gaussian weights (Miller, Griffiths and Jordan 2009).
    """

    name = "lfrm"
