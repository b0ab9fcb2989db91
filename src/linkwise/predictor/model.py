"""A fitted method. It owns labels, validation, chunking and masking for every method."""

import numbers
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from linkwise import cluster, threads
from linkwise.arrays import Array, Floats, Nodes
from linkwise.errors import InputError, OptionError, UnsupportedError
from linkwise.graph import Graph
from linkwise.graph.columns import pair_columns
from linkwise.graph.nodes import Side, opposite
from linkwise.graph.times import moment
from linkwise.kernels.selection import Mask
from linkwise.predictor import ranking
from linkwise.predictor.scorer import Scorer
from linkwise.predictor.serving import FEW_PAIRS, Limits, Listing, Served, View
from linkwise.predictor.streaming import Stream, Totals
from linkwise.text import shortened

if TYPE_CHECKING:
    from linkwise.predictor.explaining import Explanation
    from linkwise.predictor.method import Method, State

TOP = 100


class Model:
    """A method fitted to a graph. Higher scores mean likelier links.

    ``relation`` and ``time`` ask about one kind of link or one moment, where the method's scores
    depend on them. ``client`` is a Dask client, or a scheduler's address, to do the work.
    """

    def __init__(self, method: "Method", graph: Graph, state: "State") -> None:
        self.method = method
        self.serve(graph, state)

    def serve(self, graph: Graph, state: "State") -> None:
        """Answer from this graph and state from now on."""
        self._served = Served(self.method, graph, state)
        self.graph, self.state, self.scorer = graph, state, self._served.scorer

    def __repr__(self) -> str:
        return f"<Model: {self.method.name} on {self.graph.describe()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.method.model, (self.graph, self.state)

    def score(
        self, pairs: Any, *, relation: Any = None, time: Any = None, client: Any = None
    ) -> Floats:
        """The score of each pair of labels, in the order given."""
        served = self._served
        index = served.graph.index
        first, second = pair_columns(_opened(pairs, served.graph), index.columns)
        if len(first) <= FEW_PAIRS:
            sources, targets = index.locate(first, "left"), index.locate(second, "right")
        else:
            ends: list[tuple[Any, Side]] = [(first, "left"), (second, "right")]
            sources, targets = threads.run_chunks(lambda e: index.locate(*e), ends, "Finding")
        if (same := sources == targets).any():
            label = index.take(sources[same][:1])[0]
            raise InputError(f"The node {label!r} cannot be scored with itself.")
        with cluster.using(client):
            return View.of(served, relation, time).scores(sources, targets, spread=True)

    def score_positions(
        self, sources: Nodes, targets: Nodes, *, relation: Any = None, time: Any = None
    ) -> Floats:
        """:meth:`score` for positions in ``graph.labels``, which are trusted to be valid."""
        return View.of(self._served, relation, time).scores(sources, targets)

    def recommend(
        self,
        k: int | None = 10,
        nodes: Any = None,
        *,
        exclude: Any = None,
        among: Any = None,
        side: Side = "left",
        relation: Any = None,
        time: Any = None,
        min_probability: float | None = None,
        client: Any = None,
    ) -> pl.DataFrame:
        """The ``k`` likeliest new links of each node: source, target, rank, score.

        A node gets fewer if the method has evidence for fewer.

        Args:
            k: ``None`` asks for all that reach ``min_probability``.
            nodes: The nodes to serve, in this order; by default all.
            exclude: Pairs never to offer.
            among: The only targets to offer.
            side: The side of a bipartite graph to serve. The served node is always ``source``.
            min_probability: The least score to list, if the method's scores are probabilities.
        """
        if isinstance(k, str | list):
            raise OptionError(f"The first argument is a list's length. Write nodes={shortened(k)}.")
        k = _length("k", k, min_probability)
        with cluster.using(client):
            listing = self._listing(nodes, exclude, among, side, relation, time, min_probability)
            return Stream(listing, k).collect()

    def stream(
        self,
        k: int | None = 10,
        nodes: Any = None,
        *,
        explain: bool = False,
        client: Any = None,
        **limits: Any,
    ) -> Stream:
        """:meth:`recommend` in bounded memory: iterate over its frames, or ``write`` them.

        ``explain`` adds a short reason to each row.
        """
        k = _length("k", k, limits.get("min_probability"))
        return Stream(self._listing(nodes, **limits), k, explain, client)

    def top(
        self,
        n: Any = None,
        *,
        exclude: Any = None,
        among: Any = None,
        side: Side = "left",
        relation: Any = None,
        time: Any = None,
        min_probability: float | None = None,
        client: Any = None,
    ) -> pl.DataFrame:
        """The ``n`` likeliest new links of the whole graph: source, target, score.

        By default these are 100, or all that reach ``min_probability``. An undirected pair appears
        once. The other arguments are those of :meth:`recommend`.
        """
        n = TOP if n is None and not min_probability else _length("n", n, min_probability)
        with cluster.using(client):
            listing = self._listing(None, exclude, among, side, relation, time, min_probability)
            graph, sources = listing.view.served.graph, listing.sources(cluster.in_use())
            best = ranking.overall(listing, sources, n, graph.directed or graph.bipartite)
        source = graph.index.take(best.sources, side)
        target = graph.index.take(best.targets, opposite(side))
        return pl.DataFrame({"source": source, "target": target, "score": best.scores})

    def suspects(self, n: int = 100) -> pl.DataFrame:
        """The ``n`` existing links that are likeliest to be false: source, target, score."""
        from linkwise.predictor.auditing import suspects

        return suspects(self, positive("n", n))

    def explain(self, a: Any, b: Any, *, relation: Any = None, time: Any = None) -> "Explanation":
        """Why the pair scores as it does."""
        from linkwise.predictor.explaining import explain

        return explain(self, a, b, relation, time)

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

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model and its graph to one file, which ``load`` opens."""
        from linkwise.io.model_file import save

        save(self, path)

    def outlook(self, links: pl.DataFrame | Totals, *, time: Any = None) -> str:
        """In words, how far to trust a list from :meth:`top`, :meth:`recommend` or a stream.

        Pass the ``time`` that the list was asked for, if any.
        """
        scores = links.as_scores() if isinstance(links, Totals) else links["score"].to_numpy()
        if not len(scores):
            if self.graph.n_edges == self.graph.n_pairs and self.graph.relations is not None:
                return "Every pair is linked in some way. Ask about one relation (--of-relation)."
            if self.graph.n_edges == self.graph.n_pairs:
                return "Every pair is linked already, so no link can be missing."
            return f"{self.method.name} finds no evidence for any link that may be offered."
        at = None if time is None else moment(self.graph, time, "time")
        return self.method.outlook(self.graph, self.state, scores, at)

    def listing(self, **limits: Any) -> tuple[Scorer, Mask]:
        """The scorer and the mask with which :mod:`ranking` makes lists of positions."""
        listing = self._listing(**limits)
        return listing.scorer, listing.mask

    def _listing(
        self,
        nodes: Any = None,
        exclude: Any = None,
        among: Any = None,
        side: Side = "left",
        relation: Any = None,
        time: Any = None,
        min_probability: float | None = None,
    ) -> Listing:
        served = self._served
        index = served.graph.index
        index.check_side(side)
        sources = None if nodes is None else index.locate(nodes, side)
        if sources is not None and len(sources) > 1:
            sources = sources[np.sort(np.unique(sources, return_index=True)[1])]
        limits = Limits(
            side,
            sources,
            None if exclude is None else index.locate_pairs(_opened(exclude, served.graph)),
            None if among is None else index.locate(among, opposite(side)),
            least_probability(self.method, min_probability),
        )
        served.prepare_lists()
        return Listing(View.of(served, relation, time), limits)

    def _relation(self, relation: Any) -> int:
        return self.graph.locate_relation(relation)


def _opened(pairs: Any, graph: Graph) -> Any:
    if not isinstance(pairs, str | PathLike):
        return pairs
    from linkwise.io.reading import read_pairs

    return read_pairs(pairs, graph)


def least_probability(method: "Method", value: Any) -> float | None:
    """``min_probability``, if it is one and the method can honour it."""
    if value is None:
        return None
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not 0 <= float(value) <= 1:
        raise OptionError(f"A least probability lies from 0 to 1, such as 0.5, not {value!r}.")
    if "probabilities" not in method.tags:
        raise UnsupportedError(
            f"The scores of {method.name} are not probabilities, so none can be the least. Ask "
            "for a number of pairs instead, or use auto."
        )
    return float(value)


def _length(name: str, value: Any, min_probability: Any) -> int | None:
    return None if value is None and min_probability else positive(name, value)


def positive(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or value < 1:
        raise OptionError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)
