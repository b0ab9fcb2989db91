"""Existing links, each scored as if it were absent."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from linkwise import threads
from linkwise.arrays import Floats, Nodes
from linkwise.errors import UnsupportedError
from linkwise.streams import generator

if TYPE_CHECKING:
    from linkwise.predictor.model import Model

_FEWEST_FOLDS, _MOST_FOLDS = 10, 32
_LINKS_TIMES_FOLDS = 600_000
"""More folds hide fewer other links and so judge better, but each one reads the whole graph."""


def suspects(model: "Model", n: int) -> pl.DataFrame:
    """The ``n`` links with the lowest scores; equal ones in the order of their ends."""
    links, none = model.graph.links, np.empty(0, np.int32)
    scores, _ = scores_as_absent(model.method.for_audit(model), none, none)
    worst = np.argsort(scores, kind="stable")[:n]
    return model.graph.index.frame(links.source[worst], links.target[worst], score=scores[worst])


def scores_as_absent(model: "Model", sources: Nodes, targets: Nodes) -> tuple[Floats, Floats]:
    """The score of every link without its own evidence, and of some non-links on the same terms.

    A scorer that has no direct way scores each fold of the links on the graph without that fold.
    """
    graph, method, links = model.graph, model.method, model.graph.links
    direct = model.scorer.as_absent(links.source, links.target)
    if direct is not None:
        return direct, model.score_positions(sources, targets)
    if graph.n_edges < 2:
        raise UnsupportedError(f"{method.name} needs other links to judge the only link by.")

    n_folds = min(
        max(_LINKS_TIMES_FOLDS // graph.n_edges, _FEWEST_FOLDS), _MOST_FOLDS, graph.n_edges
    )
    folds = generator(method.seed, "audit").permutation(graph.n_edges) % n_folds
    scores, others = np.empty(graph.n_edges), np.empty(len(sources))

    def work(fold: int) -> None:
        hidden, share = folds == fold, slice(fold, None, n_folds)
        rest = graph.without_links(hidden)
        state = method.carry_over(rest, model.state)
        if state is None:
            raise UnsupportedError(
                f"{method.name} cannot score a link as if it were absent. Use auto."
            )
        blind = method.model(rest, state)
        scores[hidden] = blind.score_positions(links.source[hidden], links.target[hidden])
        others[share] = blind.score_positions(sources[share], targets[share])

    threads.run_chunks(work, range(n_folds), "Auditing")
    return scores, others
