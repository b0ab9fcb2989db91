"""A fitted method. It owns labels, validation, chunking and masking for every method."""

import numbers
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes
from linkwise.errors import InputError, OptionError, UnsupportedError
from linkwise.graph import Graph
from linkwise.graph.build import as_numbers
from linkwise.graph.columns import pair_columns
from linkwise.graph.labels import MISSING, as_series
from linkwise.graph.nodes import Side, opposite
from linkwise.kernels.selection import Mask
from linkwise.predictor import ranking
from linkwise.predictor.scorer import Scorer

if TYPE_CHECKING:
    from os import PathLike

    from linkwise.predictor.explaining import Explanation
    from linkwise.predictor.method import Method, State


class Model:
    """A method fitted to a graph. Higher scores mean likelier links.

    ``relation`` and ``time`` ask about one kind of link or one moment, where the method's scores
    depend on them.
    """

    def __init__(self, method: "Method", graph: Graph, state: "State") -> None:
        self.method = method
        self.serve(graph, state)

    def serve(self, graph: Graph, state: "State") -> None:
        """Answer from this graph and state from now on."""
        with threads.single_blas():
            self.scorer = self.method.scorer(graph, state)
        self.graph = graph
        self.state = state
        self._ready_to_list = False
        self._preparing = threading.Lock()

    def __repr__(self) -> str:
        return f"<Model: {self.method.name} on {self.graph.describe()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.method.model, (self.graph, self.state)

    def score(self, pairs: Any, *, relation: Any = None, time: Any = None) -> Floats:
        """The score of each pair of labels, in the order given."""
        first, second = pair_columns(pairs)
        ends: list[tuple[Any, Side]] = [(first, "left"), (second, "right")]
        sources, targets = threads.run_chunks(
            lambda e: self.graph.index.locate(*e), ends, "Finding"
        )
        if (same := sources == targets).any():
            label = self.graph.index.take(sources[same][:1])[0]
            raise InputError(f"The node {label!r} cannot be scored with itself.")
        return self.score_positions(sources, targets, relation=relation, time=time)

    def score_positions(
        self, sources: Nodes, targets: Nodes, *, relation: Any = None, time: Any = None
    ) -> Floats:
        """:meth:`score` for positions in ``graph.labels``, which are trusted to be valid."""
        scorer = self._given(relation, time)
        scores = np.empty(len(sources))

        def work(span: slice) -> None:
            scores[span] = scorer.pairs(sources[span], targets[span])

        if len(scores):
            threads.run_chunks(work, threads.spans(len(scores), scorer.pairs_per_chunk), "Scoring")
        return scores

    def recommend(
        self,
        k: int = 10,
        nodes: Any = None,
        *,
        exclude: Any = None,
        among: Any = None,
        side: Side = "left",
        relation: Any = None,
        time: Any = None,
    ) -> pl.DataFrame:
        """The ``k`` likeliest new links of each node: source, target, rank, score.

        A node gets fewer if the method has evidence for fewer.

        Args:
            nodes: The nodes to serve, in this order; by default all.
            exclude: Pairs never to offer.
            among: The only targets to offer.
            side: The side of a bipartite graph to serve. The served node is always ``source``.
        """
        index = self.graph.index
        if nodes is None:
            sources = index.positions(side)
        else:
            sources = index.locate(nodes, side)
            sources = sources[np.sort(np.unique(sources, return_index=True)[1])]

        def labelled(part: ranking.Ranked) -> pl.DataFrame:
            source = index.take(part.sources, side)
            target = index.take(part.targets, opposite(side))
            columns = {"source": source, "target": target, "rank": part.ranks, "score": part.scores}
            return pl.DataFrame(columns)

        k = positive("k", k)
        scorer, mask = self.listing(exclude, among, side, relation, time)
        frames: Iterator[pl.DataFrame] = ranking.per_source(scorer, sources, k, mask, labelled)
        return pl.concat(frames, rechunk=False)

    def top(
        self,
        n: int = 100,
        *,
        exclude: Any = None,
        among: Any = None,
        side: Side = "left",
        relation: Any = None,
        time: Any = None,
    ) -> pl.DataFrame:
        """The ``n`` likeliest new links of the whole graph: source, target, score.

        An undirected pair appears once. The other arguments are those of :meth:`recommend`.
        """
        index, n = self.graph.index, positive("n", n)
        scorer, mask = self.listing(exclude, among, side, relation, time)
        once = self.graph.directed or self.graph.bipartite
        best = ranking.overall(scorer, index.positions(side), n, mask, once)
        source, target = index.take(best.sources, side), index.take(best.targets, opposite(side))
        return pl.DataFrame({"source": source, "target": target, "score": best.scores})

    def suspects(self, n: int = 100) -> pl.DataFrame:
        """The ``n`` existing links that are likeliest to be false: source, target, score."""
        from linkwise.predictor.auditing import suspects

        return suspects(self, positive("n", n))

    def explain(self, a: Any, b: Any) -> "Explanation":
        """Why the pair scores as it does."""
        from linkwise.predictor.explaining import explain

        return explain(self, a, b)

    def memberships(self) -> pl.DataFrame:
        """The groups of each node, if the method finds any: node, group, weight."""
        from linkwise.predictor.grouping import memberships

        return memberships(self)

    def embedding(self) -> Array:
        """A vector for each entry of ``graph.labels``, if the method has them."""
        vectors = self.scorer.embedding()
        if vectors is None:
            raise UnsupportedError(f"{self.method.name} gives no vectors. Use deepwalk.")
        return vectors.copy()

    def update(self, new_links: Any = None, *, remove: Any = None) -> "Model":
        """Serve new links and nodes, and forget the links in ``remove``, without retraining."""
        from linkwise.predictor.updating import update

        return update(self, new_links, remove)

    def save(self, path: "str | PathLike[str]") -> None:
        """Write the model and its graph to one file, which ``load`` opens."""
        from linkwise.io.model_file import save

        save(self, path)

    def outlook(self, links: pl.DataFrame) -> str:
        """In words, how far to trust a list from :meth:`top` or :meth:`recommend`."""
        if links.is_empty():
            if self.graph.n_edges == self.graph.n_pairs:
                return "Every pair is linked already, so no link can be missing."
            return f"{self.method.name} finds no evidence for any link that may be offered."
        return self.method.outlook(self.graph, self.state, links["score"].to_numpy())

    def listing(
        self,
        exclude: Any = None,
        among: Any = None,
        side: Side = "left",
        relation: Any = None,
        time: Any = None,
    ) -> tuple[Scorer, Mask]:
        """The scorer and the mask with which :mod:`ranking` makes lists of positions."""
        graph, other = self.graph, opposite(side)
        if side != "left" and not graph.bipartite:
            raise OptionError("Only a bipartite graph has sides. Drop 'side' or add 'bipartite'.")
        with self._preparing:
            if not self._ready_to_list:
                self.scorer.prepare_lists()
                self._ready_to_list = True
        scorer = self._given(relation, time)

        known = graph
        if relation is not None:
            known = graph.keep_records(
                np.asarray(graph.records.relation == self._relation(relation))
            )
        barred = known.adjacency("out")
        if len(graph.non_links):
            barred += graph.pair_lists(graph.non_links.source, graph.non_links.target)
        if exclude is not None:
            barred += graph.pair_lists(*graph.index.locate_pairs(exclude))
        allowed = np.zeros(graph.n_nodes, np.bool_)
        allowed[
            graph.index.positions(other) if among is None else graph.index.locate(among, other)
        ] = True
        return scorer, Mask(barred.indptr, barred.indices, allowed)

    def _given(self, relation: Any, time: Any) -> Scorer:
        scorer = self.scorer.given(
            None if relation is None else self._relation(relation),
            None if time is None else as_numbers(pl.Series([time]), "time")[0],
        )
        if scorer is None:
            asked = "time" if relation is None else "relation"
            raise UnsupportedError(f"The scores of {self.method.name} do not depend on a {asked}.")
        return scorer

    def _relation(self, relation: Any) -> int:
        relations = self.graph.relations
        if relations is None:
            raise OptionError("The graph has no relations. Name their column when reading it.")
        position = int(relations.find(as_series([relation]))[0])
        if position == MISSING:
            raise InputError(f"There is no relation {relation!r}.{relations.hint(relation)}")
        return position


def positive(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or value < 1:
        raise OptionError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)
