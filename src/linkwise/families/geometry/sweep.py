from typing import Literal

import numpy as np

from linkwise.arrays import Floats, Nodes
from linkwise.families.geometry._latent import DistanceScorer, Latent
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option


class Sweep(Latent):
    """Minus the tightest bound on a hidden distance, from a sweep over the neighbours' radii.

    Common neighbours of small radius bound the distance from above, and the lack of those of
    large radius bounds it from below (Sarkar, Chakrabarti and Moore 2010).
    """

    name = "sweep"

    bound: Literal["upper", "lower", "middle"] = option(
        default="upper", help="Which bound ranks the pairs, or the mean of the two."
    )
    confidence: float = option(
        default=0.5, help="The least chance that both bounds hold.", above=0, below=1
    )

    def scorer(self, graph: Graph, state: State) -> Scorer:
        space = self.space(graph, state)
        sides = {"upper": [space.upper], "lower": [space.lower]}.get(
            self.bound, [space.upper, space.lower]
        )

        def distance(counts: Nodes) -> Floats:
            return np.mean(
                [side(counts, (1 - self.confidence) / 2, "exact") for side in sides], axis=0
            )

        return DistanceScorer(space, distance)
