"""What a fitted block model tells beyond its scores."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import logsumexp

from linkwise.arrays import Floats
from linkwise.errors import InputError, UnsupportedError
from linkwise.families.blocks._posterior import Posterior
from linkwise.families.blocks._scorer import BlockScorer
from linkwise.families.blocks._settling import Diagnostics
from linkwise.families.blocks._swaps import accepted_swaps
from linkwise.graph import Graph
from linkwise.predictor import Model
from linkwise.predictor.grouping import likeliest_groups
from linkwise.predictor.repairing import Repair, changed, spare_links

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from linkwise.families.blocks._base import Partitioned


class SampledModel(Model):
    """A model that averages over the states of Markov chains."""

    def diagnostics(self) -> Diagnostics:
        """Whether the predictions settled, and how well the chains agree."""
        return Diagnostics.of(self.state)

    def trace(self) -> pl.DataFrame:
        """The log evidence of each kept sample: chain, sample, log_evidence."""
        evidence = self.state["log_evidence"]
        chain, sample = np.divmod(
            np.arange(len(evidence)), len(evidence) // self.diagnostics().chains
        )
        return pl.DataFrame({"chain": chain + 1, "sample": sample + 1, "log_evidence": evidence})

    def plot(self) -> "Figure":
        """The block matrix, or the dendrogram of a hierarchy, beside the chains' traces."""
        from linkwise.report.groups import figure

        return figure(self)


class BlockModel(SampledModel):
    method: "Partitioned"

    def block_matrix(self) -> pl.DataFrame:
        """The linked pairs of groups: source_group, target_group, links, pairs, density.

        Each node counts in its likeliest group of :meth:`memberships`.
        """
        graph, group = self.graph, likeliest_groups(self)
        r, s = group[graph.links.source], group[graph.links.target]
        two_way = not (graph.directed or graph.bipartite)
        if two_way:
            r, s = np.minimum(r, s), np.maximum(r, s)
        cells = sparse.csr_array((np.ones(len(r), np.int64), (r, s))).tocoo()
        size, (r, s) = np.bincount(group), cells.coords
        pairs = size[r] * (size[s] - (r == s)) // (1 + ((r == s) & two_way))
        ends = {"source_group": r.astype(np.int64) + 1, "target_group": s.astype(np.int64) + 1}
        counts = {"links": cells.data, "pairs": pairs, "density": cells.data / pairs}
        return pl.DataFrame(ends | counts)

    def expected_multiplicities(self, pairs: Any) -> Floats:
        """The expected number of links of each pair; a node with itself gives its loops."""
        if not next(self._posteriors()).seen.counted:
            raise UnsupportedError(f"{self.method.name} does not count links. Use dcsbm.")
        sources, targets = self.graph.index.locate_pairs(pairs)
        return np.mean([each.scores(sources, targets) for each in self._posteriors()], axis=0)

    def network_reliability(self, candidate: Any) -> float:
        """log R(candidate) / R(observed): above 0, the candidate is the more reliable network.

        R is the chance that the blocks behind the observed graph give the candidate (Guimerà and
        Sales-Pardo 2009), which has the same nodes or some of them.
        """
        graph = self.graph
        if not isinstance(candidate, Graph):
            candidate = Graph(candidate, directed=graph.directed, bipartite=graph.bipartite)
        other = self.method.observe(_on_nodes_of(graph, candidate))
        if np.isin(other[:2], next(self._posteriors()).seen.newcomers).any():
            raise InputError("The candidate links a node that the model's graph left unobserved.")
        chances = [(p.log_chance(other), p.log_chance(p.seen)) for p in self._posteriors()]
        new, observed = logsumexp(chances, axis=0)
        return float(new - observed)

    def reconstruct(self) -> Repair:
        """Swap the least reliable links for the most reliable non-links, each swap only if it
        raises the network's reliability (Guimerà and Sales-Pardo 2009). Unlike there, every node
        keeps its best link."""
        graph, seen = self.graph, next(self._posteriors()).seen
        if seen.counted or graph.relations is not None:
            raise UnsupportedError("Swaps need sbm or irm, and a graph without relations.")
        scores = self.score_positions(graph.links.source, graph.links.target)
        best = self.top(graph.n_edges, exclude=graph.index.frame(*graph.unknown.columns().values()))
        one, other = np.isin(graph.index.locate_pairs(best), seen.newcomers)
        best = best.filter(~(one | other))
        worst = spare_links(graph, np.argsort(scores, kind="stable"))[: best.height]
        best = best.head(len(worst))
        new = graph.index.locate_pairs(best)
        old = graph.links.source[worst], graph.links.target[worst]
        made = accepted_swaps(self._posteriors(), old, new)
        return changed(graph, worst[made], scores[worst[made]], best.filter(made))

    @property
    def _scorer(self) -> BlockScorer:
        return cast(BlockScorer, self.scorer)

    def _posteriors(self) -> Iterator[Posterior]:
        return self._scorer.posteriors()


def _on_nodes_of(graph: Graph, other: Graph) -> Graph:
    """The links of ``other`` at the positions that ``graph`` gives their nodes."""
    if (other.directed, other.bipartite) != (graph.directed, graph.bipartite):
        raise InputError(f"The candidate ({other.describe()}) is another kind of graph.")
    columns = other.records.columns()
    ends = other.index.frame(columns["source"], columns["target"])
    columns["source"], columns["target"] = graph.index.locate_pairs(ends)
    if graph.relations is not None:
        if (
            other.relations is None
            or (at := graph.relations.find(other.relations.series)).min() < 0
        ):
            raise InputError("Each link of the candidate needs one of the model's relations.")
        columns["relation"] = at[columns["relation"]]
    records = type(other.records)(**columns).sorted(graph.directed)
    if (
        graph.pair_lists(records.source, records.target)
        .contains(*graph.unknown.columns().values())
        .any()
    ):
        raise InputError("The candidate links a pair that the model's graph left unobserved.")
    return graph.replace(records=records, n_rows=len(records))
