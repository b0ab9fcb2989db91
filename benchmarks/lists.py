"""What the benchmarks of ``auto`` share: networks of each kind, and the figures of one split."""

import functools

import numpy as np
import polars as pl

import linkwise as lw
from benchmarks.common import edges_path
from linkwise import metrics
from linkwise.predictor import ranking

SIMPLE = ["adamic-adar", "resource-allocation", "l3"]


def network(data, name, columns=2, **options):
    """A network with only the first columns of its table, and no attributes."""
    table = pl.read_csv(edges_path(data, name), separator="\t")
    return lw.Graph(table.select(*table.columns[:2], *["time"] * (columns > 2)), **options)


@functools.cache
def icon(data):
    """The networks of Ghasemian and others (2020), by their number."""
    table = pl.read_csv(edges_path(data, "icon275"), separator="\t")
    nodes = dict(pl.read_csv(data / "icon275/networks.tsv", separator="\t")["id", "nodes"].rows())
    parts = table.partition_by("network_id", as_dict=True, include_key=False)
    return {key: lw.Graph(part, nodes=range(nodes[key])) for (key,), part in parts.items()}


def auc(model, split, negatives):
    scores = [
        model.score_positions(pairs.source, pairs.target) for pairs in (split.test, negatives)
    ]
    return metrics.auc(np.repeat([True, False], list(map(len, scores))), np.concatenate(scores))


def listing(model, split):
    """The scorer and mask of a model's lists. Only the split's own known links are masked."""
    known = split.train.adjacency("out")
    scorer, mask = model.listing()
    return scorer, mask._replace(indptr=known.indptr, indices=known.indices)


def askers(split, most=None):
    """The nodes on whose lists a hidden link can be, or ``most`` of them; and those links."""
    test, two_way = split.test, split.non_links.two_way
    ends = np.concatenate([test.source, test.target]) if two_way else test.source
    nodes = np.sort(np.random.default_rng(0).permutation(np.unique(ends))[:most])
    return nodes, np.isin(ends, nodes).sum()


def hits(split, sources, targets):
    return split.train.pair_lists(split.test.source, split.test.target).contains(sources, targets)


def recall(model, split, most=None, depth=10):
    """The share of hidden links among the first ten of their node's list of ``depth``."""
    (sources, places), (scorer, mask) = askers(split, most), listing(model, split)
    tops = ranking.per_source(scorer, sources, depth, mask, lambda own: own.take(own.ranks <= 10))
    return hits(split, *ranking.Ranked.joined(list(tops))[:2]).sum() / places


def precision(model, split, n=None):
    """Of the n best pairs, by default as many as are hidden: the share of hits, and mean score."""
    (scorer, mask), n = listing(model, split), n or len(split.test)
    sources = split.train.index.positions("left")
    best = ranking.overall(ranking.Lister(scorer, mask), sources, n, not split.non_links.two_way)
    return hits(split, best.sources, best.targets).sum() / n, best.scores.mean()


def simple_models(split):
    """The simple scores, blind to direction."""
    train = split.train
    plain = train.replace(directed=False, records=train.records.sorted(False))
    return [lw.fit(plain, name) for name in (["l3"] if train.bipartite else SIMPLE)]
