from linkwise.families.latent_space._walks import Bias
from linkwise.families.latent_space.deepwalk import DeepWalk
from linkwise.predictor import option


class Node2Vec(DeepWalk):
    """DeepWalk with walks that lean towards staying near or towards moving on.

    Having come from t, a walk weighs the arc to x by 1/p if x is t, by 1 if t has an arc to x, and
    by 1/q otherwise (Grover and Leskovec 2016).
    """

    name = "node2vec"

    p: float = option(
        default=1.0, help="Below 1, a walk tends to step back.", at_least=1e-9, at_most=1e9
    )
    q: float = option(
        default=1.0, help="Above 1, a walk tends to stay near.", at_least=1e-9, at_most=1e9
    )

    def bias(self) -> Bias:
        return Bias(1 / self.p, 1 / self.q)
