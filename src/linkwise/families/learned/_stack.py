"""The fitted methods whose scores ``auto`` adds to its features at its best effort."""

import numpy as np

from linkwise import progress
from linkwise.arrays import Flags
from linkwise.errors import UnsupportedError
from linkwise.families._specs import inner, method_of, nested
from linkwise.families.learned._features.blocks import Block, computed
from linkwise.families.learned._learning import FEWEST_LINKS
from linkwise.graph import Graph
from linkwise.predictor import State

_METHODS = (
    ("dcsbm:chains=2:sweeps=64:samples=32", "block model", 5_000_000),
    ("matrix-factorization:steps=60", "latent factors", 5_000_000),
    ("medlfrm:features=16:passes=6", "latent features", 500_000),
)
"""Each with the reason that it gives, and the most links, over all its fits, that it is given."""


def none() -> Flags:
    return np.zeros(len(_METHODS), np.bool_)


def chosen(graph: Graph, folds: int) -> Flags:
    """Which of the methods serve this graph, in the time that there is."""

    def serves(spec: str, most: int) -> bool:
        try:
            method_of(spec, 0).check(_bare(graph))
        except UnsupportedError:
            return False
        return graph.n_edges >= FEWEST_LINKS and graph.n_edges * (folds + 1) <= most

    return np.array([serves(spec, most) for spec, _, most in _METHODS])


def refitted(graph: Graph, state: State, seed: int) -> State:
    """The state with its chosen methods fitted to this graph."""
    fitted = {name: array for name, array in state.items() if not name.startswith("stacked")}
    for number in np.flatnonzero(state["stack"]):
        method = method_of(_METHODS[number][0], seed)
        with progress.hushed():
            fitted |= nested(f"stacked{number}", method.learn(_bare(graph)))
    return fitted


def blocks(graph: Graph, state: State, seed: int) -> list[Block]:
    found = []
    for number in np.flatnonzero(state["stack"]):
        spec, reason, _ = _METHODS[number]
        scorer = method_of(spec, seed).scorer(_bare(graph), inner(f"stacked{number}", state))
        found.append(computed(reason, spec, scorer.pairs))
    return found


def _bare(graph: Graph) -> Graph:
    """Each link once, with nothing on it or on its nodes."""
    links = type(graph.records)(graph.links.source, graph.links.target)
    return graph.replace(records=links, relations=None, attributes=None, features=None)
