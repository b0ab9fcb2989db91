"""Finding false links that were added at random, and repairing a network."""

import numpy as np

import linkwise as lw
from benchmarks.common import Table, load
from linkwise.evaluation.mending import repair
from linkwise.graph.records import Records
from linkwise.metrics import auc
from linkwise.sampling.pair_space import PairSpace

NETWORKS = ("jazz", "seal-USAir", "football", "seal-PB")
OTHERS = ("polbooks", "protein230")
METHODS = ("sbm", "dcsbm", "auto")
SEEDS = 3


def run(data):
    detection(data)
    mending(data)


def links_of(graph):
    return set(graph.index.frame(graph.links.source, graph.links.target).rows())


def corrupted(graph, false, missing, seed):
    rng, links = np.random.default_rng(seed), Records(graph.links.source, graph.links.target)
    added = PairSpace(graph, [links]).sample(round(false * len(links)), rng)
    kept = links.take(rng.permutation(len(links))[round(missing * len(links)) :])
    rows = [np.column_stack([pairs.source, pairs.target]) for pairs in (kept, added)]
    return lw.Graph(np.vstack(rows), nodes=graph.labels)


def detection(data, names=NETWORKS + OTHERS, methods=METHODS):
    table = Table("AUC of true links against 10% false ones", "network", *methods, "RA")
    for name in names:
        truth, values = load(data, name), []
        real = links_of(truth)
        for seed in range(SEEDS):
            graph = corrupted(truth, 0.1, 0, seed)
            lists = [lw.fit(graph, method).suspects(graph.n_edges) for method in methods]
            pairs = [frame.select("source", "target").rows() for frame in lists]
            scores = [frame["score"] for frame in lists]
            # A link takes no part in its own resource allocation score, so this is exact.
            scores.append(lw.fit(graph, "resource-allocation").score(pairs[0]))
            labels = ([pair in real for pair in listed] for listed in [*pairs, pairs[0]])
            values.append(list(map(auc, labels, scores)))
        table.row(name, *np.mean(values, axis=0))


def mending(data, names=NETWORKS[:3]):
    columns = ("false", "missing", "before", "after repair", "after swaps")
    table = Table("Wrong pairs", "network", *columns)
    for name in names:
        truth = load(data, name)
        real = links_of(truth)
        for false, missing in ((0.1, 0), (0.1, 0.1), (0, 0)):
            wrong = []
            for seed in range(SEEDS if false else 1):
                graph = corrupted(truth, false, missing, seed)
                swapped = lw.fit(graph, "sbm").reconstruct().graph
                graphs = (graph, repair(lw.fit(graph)).graph, swapped)
                wrong.append([len(links_of(each) ^ real) for each in graphs])
            table.row(name, f"{false:.0%}", f"{missing:.0%}", *map(round, np.mean(wrong, axis=0)))
