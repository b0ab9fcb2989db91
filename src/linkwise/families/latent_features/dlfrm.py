"""The discriminative latent feature relational model."""

from typing import Literal

from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._sampled import Sampled
from linkwise.predictor import option


class DLFRM(Sampled):
    """Latent features under regularised Bayes, with a higher cost for missing a link.

    The prior of :class:`LFRM` is weighted by exp(-c loss) for each training pair, where c depends
    on whether the pair is a link (Chen and others 2016).
    """

    name = "dlfrm"

    loss: Literal["logistic", "hinge"] = option(default="logistic", help="The loss of a pair.")
    cost: float = option(default=0.5, help="The cost c- of a non-link.", at_least=1e-3, at_most=100)
    cost_ratio: float = option(
        default=3.0, help="How many times more a link costs: c+ / c-.", at_least=0.01, at_most=1000
    )
    margin: float = option(default=1.0, help="The margin of the hinge.", at_least=0.01, at_most=100)

    def pair_loss(self) -> Loss:
        return Loss(self.loss == "hinge", self.cost * self.cost_ratio, self.cost, self.margin)
