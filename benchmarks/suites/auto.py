"""The accuracy of the default method on each kind of network, beside peers and papers."""

import time
import warnings
from unittest import mock

import numpy as np
from scipy import sparse

import linkwise as lw
from benchmarks.common import SEAL, Table, geometric_mean, load
from benchmarks.lists import askers, auc, hits, icon, network, precision, recall, simple_models
from linkwise.families.learned import auto
from linkwise.metrics import Standing
from linkwise.sampling.negatives import degree_matched_negatives, uniform_negatives
from linkwise.sampling.splits import random_split
from linkwise.sampling.temporal import temporal_split, without_later_nodes

WALKPOOL = dict(zip(SEAL, [98.03, 99.02, 95.47, 98.30, 93.83, 91.28, 97.35, 98.66], strict=True))
"""AUC x 100, as published."""
SEEDS = dict.fromkeys([*SEAL, "jazz", "football"], 10) | {"yeast-bu": 5, "ca-GrQc": 5}
SEEDS |= dict.fromkeys(["ca-AstroPh", "BlogCatalog", "musae-twitch-DE", "string-yeast-physical"], 1)
DIRECTED = {"polblogs": 3, "wiki-Vote": 1, "celegans-neural": 10, "roget": 5, "odlis": 3}
TIMED = ["CollegeMsg", "email-Eu-core-temporal", "enron-core-temporal", "bitcoin-alpha"]
BIPARTITE = {"dti-enzyme": 10, "dti-gpcr": 10, "davis-women": 10, "actor-movie": 1}
RETRIEVAL = ["seal-Yeast", "yeast-bu", "seal-Power", "seal-Router", "seal-Ecoli", "dti-enzyme"]
CHOSEN_ON = {6, 17, 41, 80, 85, 87, 130, 253, 277, 385, 387, 409, 425, 434, 438, 442, 448, 463}
CHOSEN_ON |= {21, 31, 48, 98, 106, 114, 299, 407, 428, 469, 511, 519, 527, 535}
CHOSEN_ON |= {538, 540, 552, 564, 566, 568, 570, 572}
"""The ICON networks on which, with other splits, the defaults were chosen."""
LIST_COLUMNS = "recall@10", "best simple", "precision@n", "best simple", "expected"


def run(data):
    undirected(data)
    for effort in ("fast", "best"):
        other_effort(data, effort)
    many_networks(data)
    directed(data)
    forecasts(data)
    earlier_forecasts(data)
    bipartite(data)
    more_hidden(data)
    retrieval(data)
    fixed_splits(data)
    nothing_to_learn()
    ablations(data)


def aucs(model, split, seed):
    draws = uniform_negatives, degree_matched_negatives
    return [100 * auc(model, split, draw(split, len(split.test), seed).pairs) for draw in draws]


def list_figures(model, split):
    """A row for auto and one for each simple score: recall@10, precision@n and the mean score."""
    return [(recall(own, split), *precision(own, split)) for own in [model, *simple_models(split)]]


class ListTable(Table):
    def __init__(self, title):
        super().__init__(title, "network", "splits", *LIST_COLUMNS)
        self.ratios = []

    def add(self, name, figures):
        ours, *simple = np.mean(figures, axis=0)
        best = np.max(simple, axis=0)
        self.ratios.append(ours[:2] / best[:2])
        self.row(name, len(figures), ours[0], best[0], ours[1], best[1], ours[2])

    def close(self):
        by_recall, by_precision = (
            f"{geometric_mean(own):.2f}x" for own in np.transpose(self.ratios)
        )
        self.row("geometric mean of ratios", "", by_recall, "", by_precision, "", "")


def undirected(data, seeds=SEEDS):
    table, areas = ListTable("Lists, with a tenth of the links hidden"), {}
    for name, count in seeds.items():
        graph, figures = load(data, name), []
        for seed in range(count):
            split = random_split(graph, 0.1, seed)
            model = lw.fit(split.train)
            figures.append(list_figures(model, split))
            if name in WALKPOOL:
                areas.setdefault(name, []).append(aucs(model, split, seed))
        table.add(name, figures)
    table.close()
    auc_table("normal", areas)


def other_effort(data, effort, seeds=10):
    def one(graph, seed):
        split = random_split(graph, 0.1, seed)
        return aucs(lw.fit(split.train, effort=effort), split, seed)

    auc_table(effort, {name: [one(load(data, name), s) for s in range(seeds)] for name in SEAL})


def auc_table(effort, areas):
    table = Table(f"AUC x 100, effort {effort}", "network", "uniform", "degree-matched", "WalkPool")
    rows = {name: [*np.mean(own, axis=0), WALKPOOL[name]] for name, own in areas.items()}
    for name, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        table.row(name, *(f"{value:.2f}" for value in row))


def many_networks(data):
    areas, seconds = {}, []
    for number, graph in icon(data).items():
        split, start = random_split(graph, 0.2), time.perf_counter()
        model = lw.fit(split.train, missing=0.2)
        seconds.append(time.perf_counter() - start)
        negatives = uniform_negatives(split, min(10_000, len(split.non_links))).pairs
        areas[number] = auc(model, split, negatives)
    table = Table("ICON networks, with a fifth of the links hidden", "figure", "value")
    table.row(f"mean AUC of all {len(areas)}", np.mean(list(areas.values())))
    others = [area for number, area in areas.items() if number not in CHOSEN_ON]
    table.row(f"of the {len(others)} on which no default was chosen", np.mean(others))
    table.row("median seconds to fit", np.median(seconds))


def directed(data):
    table = ListTable("Directed networks")
    for name, count in DIRECTED.items():
        splits = [random_split(network(data, name, directed=True), 0.1, s) for s in range(count)]
        table.add(name, [list_figures(lw.fit(split.train), split) for split in splits])
    table.close()


def forecasts(data, names=TIMED):
    table = ListTable("Forecasts of the new links in the last fifth of the rows")
    for name in names:
        split = without_later_nodes(temporal_split(network(data, name, 3)))
        table.add(name, [list_figures(lw.fit(split.train), split)])
    table.close()


def earlier_forecasts(data):
    """From the dates on which the defaults for forecasts were chosen."""
    dates = dict.fromkeys([*TIMED, "sp-hospital"], (0.8, 0.68, 0.56, 0.45, 0.36, 0.28))
    figures = []
    for name, shares in (dates | {"facebook-wosn-wall-first": (0.6, 0.3)}).items():
        rows = network(data, name, 3).to_frame().sort("time", maintain_order=True)
        for share in shares:
            past = lw.Graph(rows.head(int(share * len(rows))))
            split = without_later_nodes(temporal_split(past))
            model, n = lw.fit(split.train), len(split.test)
            figures.append([precision(model, split, length) for length in (n, n // 5)])
    table = Table(f"Forecasts from {len(figures)} earlier dates", "list", "bias", "median error")
    for name, (real, expected) in zip(("n", "n / 5"), np.moveaxis(figures, 0, 2), strict=True):
        error = np.median(np.abs(expected - real) / np.maximum(real, 1e-9))
        table.row(name, f"{expected.mean() / real.mean() - 1:+.0%}", f"{error:.0%}")


def bipartite(data, seeds=BIPARTITE, most=5000):
    from implicit.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
    from threadpoolctl import threadpool_limits

    def peer(model, split):
        matrix = sparse.csr_matrix(split.train.to_scipy(biadjacency=True), dtype=float)
        sources, places = askers(split, most)
        model.fit(matrix, show_progress=False)
        targets, scores = model.recommend(sources, matrix[sources], N=10)
        rows, slots = np.nonzero((targets >= 0) & (scores > -1e30))
        return (
            hits(split, sources[rows], targets[rows, slots] + len(matrix.indptr) - 1).sum() / places
        )

    table = Table(
        "Bipartite networks, recall@10", "network", "auto", "L3", "ALS", "item neighbours"
    )
    for name, count in seeds.items():
        graph, rows = network(data, name, bipartite=True), []
        for seed in range(count):
            split = random_split(graph, 0.1, seed)
            ours = [recall(lw.fit(split.train, method), split, most) for method in ("auto", "l3")]
            settings = [(64, 40)] if count == 1 else [(8, 1), (16, 10), (64, 10), (64, 40)]
            with threadpool_limits(1, "blas"), warnings.catch_warnings(action="ignore"):
                peers = [CosineRecommender(K=50), BM25Recommender(K=50)]
                peers += [
                    AlternatingLeastSquares(factors, 1.0, alpha, random_state=0)
                    for factors, alpha in settings
                ]
                rows.append(ours + [peer(model, split) for model in peers])
        own, l3, cosine, bm25, *als = np.mean(rows, axis=0)
        table.row(name, own, l3, max(als), max(cosine, bm25))


def more_hidden(data, names=SEEDS):
    table = Table(
        "Precision@n with more links hidden, and `missing` set to match",
        *("network", "30% hidden", "expected", "50% hidden", "expected"),
    )

    def one(graph, share, seed):
        split = random_split(graph, share, seed)
        return precision(lw.fit(split.train, missing=share), split)

    for name in names:
        graph = load(data, name)
        seeds = range(3 if graph.n_edges < 7000 else 1)
        means = [np.mean([one(graph, share, s) for s in seeds], axis=0) for share in (0.3, 0.5)]
        table.row(name, *np.concatenate(means))


def retrieval(data, most=600):
    table = Table("Recall@10 of retrieval", "network", "retrieved", "every pair scored", "ratio")
    for name in RETRIEVAL:
        graph = network(data, name, bipartite=True) if name in BIPARTITE else load(data, name)
        split = random_split(graph)
        model = lw.fit(split.train)
        found, every = recall(model, split, most), recall(model, split, most, graph.n_nodes)
        table.row(name, found, every, found / every)


def fixed_splits(data):
    table = Table("Published splits", "network", "figure", "auto", "published")
    folder = data / "heart-citeseer"
    graph = lw.Graph(
        np.loadtxt(folder / "train_pos.txt", int),
        nodes=range(3327),
        features=sparse.load_npz(data / "citeseer" / "features.npz"),
    )
    negatives = np.load(folder / "hard_test.npz")["pairs"]
    result = lw.evaluate(
        graph, "auto", test=folder / "test_pos.txt", negatives=negatives, lists=False
    )
    table.row(folder.name, "MRR x 100", f"{100 * result.table['mrr'][0]:.1f}", "28.65")

    model, pairs = lw.fit(load(data, "ogbl-ddi")), np.load(data / "ogbl-ddi" / "split.npz")
    standing = Standing.of(model.score(pairs["test_pos"]), model.score(pairs["test_neg"]))
    table.row("ogbl-ddi", "Hits@20", standing.hits(20).mean(), "0.678")


def nothing_to_learn(graphs=10):
    warned = 0
    for seed in range(graphs):
        model = lw.fit(np.random.default_rng(seed).integers(1000, size=(1000 * (1 + seed), 2)))
        warned += "no better than chance" in model.outlook(model.top(10))
    Table("Random graphs", "graphs", "called no better than chance").row(graphs, warned)


def ablations(data):
    """What each group of features, and each kind of learner, takes off 1 - AUC."""
    graphs = [graph for number, graph in icon(data).items() if number in CHOSEN_ON]
    splits = [random_split(graph, 0.1, 1) for graph in graphs if graph.n_edges > 1000]
    tests = [(split, uniform_negatives(split, 3000).pairs) for split in splits]
    reasons, learn = np.array(lw.fit(graphs[0]).scorer._features.reasons), auto.learn

    def error(hidden="", **changes):
        def blinded(examples, start, cold, bare, effort, seed):
            examples.rows[:, reasons == hidden] = 0
            return learn(examples, start, cold, bare, effort._replace(**changes), seed)

        with mock.patch.object(auto, "learn", blinded):
            return 1 - np.mean([auc(lw.fit(split.train), split, own) for split, own in tests])

    table, whole = Table(f"Ablations on {len(splits)} networks", "without", "1 - AUC"), error()
    for reason in dict.fromkeys(reasons.tolist()):
        table.row(reason, f"{error(reason) / whole - 1:+.1%}")
    for name, share in ("trees", 0.0), ("networks", 1.0):
        table.row(name, f"{error(tree_share=share) / whole - 1:+.1%}")
