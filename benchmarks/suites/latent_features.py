"""LFRM, DLFRM, MedLFRM and DRIFT: accuracy, the papers' curves, forecasts and scale."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.metrics import roc_auc_score

import linkwise as lw
from benchmarks.common import Table, each_keeps_a_link, edges_path, load
from benchmarks.lfr import lfr
from linkwise.families import registry
from linkwise.generators.latent_features import drift_graph, feature_graph
from linkwise.sampling import splits
from linkwise.sampling.pair_space import PairSpace

VARIANTS = {
    "lfrm": ("lfrm", {}),
    "dlfrm, logistic": ("dlfrm", {}),
    "dlfrm, hinge": ("dlfrm", {"loss": "hinge"}),
    "dlfrm, diagonal": ("dlfrm", {"weights": "diagonal"}),
    "dlfrm, Langevin": ("dlfrm", {"sampler": "langevin"}),
    "medlfrm": ("medlfrm", {}),
    "medlfrm, Bayes": ("medlfrm", {"bayes": True}),
}
MONTH_MS = 2_629_800_000
_loaded = set()
"""The methods whose kernels are in memory."""


def run(data):
    small = recovery, nips, relations, words, curves, forecasts
    for part in (*small, astroph, linear, dblp, patent_size):
        part(data)


def hide_links(graph, repeat=0):
    """A tenth of the links, and as many uniform non-links."""
    split = splits.random_split(graph, seed=0, repeat=repeat)
    rng = np.random.default_rng(repeat)
    return split.train, split.test, split.non_links.sample(len(split.test), rng)


def as_trial(split):
    return split.train, split.test, split.pool


def hide_pairs(graph, repeat=0):
    return as_trial(splits.pair_split(graph, seed=0, repeat=repeat))


def auc(model, links, non_links):
    pairs = links + non_links
    scores = np.empty(len(pairs))
    if pairs.relation is None or "relations" not in model.method.tags:
        scores = model.score_positions(pairs.source, pairs.target)
    else:
        for number, label in enumerate(model.graph.relations.series):
            own = pairs.relation == number
            scores[own] = model.score_positions(
                pairs.source[own], pairs.target[own], relation=label
            )
    return roc_auc_score(np.arange(len(pairs)) < len(links), scores)


def timed_fit(graph, method, options):
    if method not in _loaded:
        _loaded.add(method)
        lw.fit([(i, i + 1) for i in range(40)], method, **options)
    start = time.perf_counter()
    return lw.fit(graph, method, **options), time.perf_counter() - start


def measure(trial, method, options):
    """AUC, seconds to fit, and the mean number of features at the end of each chain."""
    (model, seconds), features = timed_fit(trial[0], method, options), np.nan
    if registry.families()[method] == "latent_features":
        features = model.trace().filter(pl.col("sweep") == pl.col("sweep").max())["features"].mean()
    return auc(model, *trial[1:]), seconds, features


def mean_measure(trials, name):
    return np.mean([measure(t, *VARIANTS.get(name, (name, {}))) for t in trials], axis=0)


def recovery(data, names=("lfrm", "dlfrm, logistic", "dlfrm, hinge", "medlfrm"), repeats=4):
    """Only the last chain is read, so one is run. A feature counts from five owners."""
    title = "Planted features: number found (mean correlation with the best match)"
    table = Table(title, "method", "4 on 100 nodes", "8 on 200 nodes")
    for name in names:
        (method, options), cells = VARIANTS[name], []
        for n, k, share in ((100, 4, 0.25), (200, 8, 0.15)):
            found = []
            for truth in (feature_graph(n, k, share=share, seed=s) for s in range(repeats)):
                one = {} if method == "medlfrm" else {"chains": 1}
                z = lw.fit(truth.graph, method, **options, **one).embedding() > 0.5
                z = z[:, (z.sum(axis=0) >= 5) & ~z.all(axis=0)]
                match = np.abs(np.corrcoef(truth.features.T, z.T)[:k, k:]).max(axis=1)
                found.append((z.shape[1], match.mean()))
            cells.append("{:.1f} ({:.2f})".format(*np.mean(found, axis=0)))
        table.row(name, *cells)


def astroph(data, names=("dlfrm, logistic", "dlfrm, hinge", "medlfrm", "ammsb", "hdpr")):
    table = Table("ca-AstroPh, 10% of links hidden", "method", "AUC", "seconds", "features")
    trial = hide_links(load(data, "ca-AstroPh"))
    for name in names:
        table.row(name, *mean_measure([trial], name))


def nips(data, names=("lfrm", "dlfrm, logistic", "medlfrm", "irm"), repeats=5):
    table = Table("nips234, 20% of pairs unknown", "split", "method", "AUC", "seconds", "features")
    graph = load(data, "nips234")
    protocols = {
        "each node keeps a link": [as_trial(each_keeps_a_link(graph, s)) for s in range(repeats)],
        "uniform": [hide_pairs(graph, repeat) for repeat in range(repeats)],
    }
    for protocol, trials in protocols.items():
        for name in names:
            table.row(protocol, name, *mean_measure(trials, name))


def relations(data, names=("medlfrm",)):
    table = Table("20% of pairs unknown", "network", "method", "AUC", "seconds", "features")
    for network, repeats in (("kinship", 1), ("nations", 5)):
        graph = lw.read(edges_path(data, network), directed=True)
        trials = [hide_pairs(graph, repeat) for repeat in range(repeats)]
        for name in names:
            table.row(network, name, *mean_measure(trials, name))


def words(data, names=("medlfrm",), repeats=3):
    table = Table("webkb, 10% of links hidden: AUC", "method", "links alone", "with words")
    nodes = pl.read_csv(data / "webkb" / "nodes.tsv.gz", separator="\t")["id"]
    links = pl.read_csv(edges_path(data, "webkb"), separator="\t")
    features = sparse.load_npz(data / "webkb" / "features.npz")
    graph = lw.Graph(links, directed=True, nodes=nodes, features=features)
    trials = [hide_links(graph, repeat) for repeat in range(repeats)]
    for name in names:
        found = [
            [measure(t, name, {"attributes": use})[0] for t in trials] for use in (False, True)
        ]
        table.row(name, *np.mean(found, axis=1))


def curves(data, ratios=(1, 2, 5, 10, 15)):
    """The samplers run 4 chains, a third of their default. LFRM has no costs."""
    trial = as_trial(each_keeps_a_link(load(data, "nips234"), 0))
    table = Table("nips234: AUC (features) by cost ratio", "variant", *ratios)
    for name, (method, options) in VARIANTS.items():
        options = options | ({} if method == "medlfrm" else {"chains": 4})
        costs = [{}] if method == "lfrm" else [{"cost_ratio": ratio} for ratio in ratios]
        found = (measure(trial, method, options | cost) for cost in costs)
        table.row(name, *(f"{area:.3f} ({count:.0f})" for area, _, count in found))


def enron(data):
    """The 50 people on most records, with each record's month as its time."""
    rows = pl.read_csv(edges_path(data, "enron-core-temporal"), separator="\t")
    people, records = np.unique(rows.select("source", "target").to_numpy(), return_counts=True)
    busiest = people[np.argsort(-records, kind="stable")[:50]].tolist()
    rows = rows.with_columns(time=(pl.col("time") - pl.col("time").min()) // MONTH_MS)
    return lw.Graph(rows.filter(pl.col("source").is_in(busiest) & pl.col("target").is_in(busiest)))


def forecast(graph, period, **options):
    """The AUC of drift, past counts and a static LFRM on all pairs of one period, from the past.

    The static model has fixed features and the links of the latest period.
    """
    times = graph.records.time
    past, now = graph.keep_records(times < period), graph.keep_records(times == period)
    latest = graph.keep_records(times == past.records.time.max())
    pairs = PairSpace(graph, []).take(np.arange(graph.n_pairs))
    ends = pairs.source, pairs.target
    counts = sum(
        graph.keep_records(times == t).adjacency().contains(*ends).astype(int)
        for t in np.unique(past.records.time)
    )
    scores = [
        lw.fit(past, "drift", period=1, **options).score_positions(*ends, time=period),
        counts,
        *(lw.fit(seen, "lfrm", **options).score_positions(*ends) for seen in (latest, past)),
    ]
    return [roc_auc_score(now.adjacency().contains(*ends), own) for own in scores]


def forecasts(data, months=range(12, 36, 2), repeats=3):
    columns = "drift", "past counts", "lfrm, latest period", "lfrm, all the past"
    table = Table("Forecasts of the next period: mean AUC", "network", *columns)
    graphs = (drift_graph(50, 21, 4, seed=seed).graph for seed in range(repeats))
    table.row("generated", *np.mean([forecast(graph, 20) for graph in graphs], axis=0))
    graph = enron(data)
    found = [forecast(graph, month, chains=4) for month in months]
    table.row("enron, 50 busiest", *np.mean(found, axis=0))


def linear(data):
    table = Table("ca-AstroPh: seconds per pass", "training pairs", "dlfrm", "medlfrm")
    graph = load(data, "ca-AstroPh")
    for per_link in (4, 9, 19):
        cells = []
        for method, count, fixed in (("dlfrm", "sweeps", {"chains": 1}), ("medlfrm", "passes", {})):
            seconds = []
            for passes in (2, 6):
                start = time.perf_counter()
                lw.fit(graph, method, non_links=per_link, **fixed, **{count: passes})
                seconds.append(time.perf_counter() - start)
            cells.append((seconds[1] - seconds[0]) / 4)
        table.row(f"{graph.n_edges * (1 + per_link):,}", *cells)


def dblp(data):
    table = Table("com-DBLP, 10% of links hidden", "method", "AUC", "seconds", "features")
    table.row("dlfrm", *measure(hide_links(load(data, "com-DBLP")), "dlfrm", {}))


def patent_size(data, n=3_800_000, names=("medlfrm", "common-neighbors", "jaccard", "katz")):
    """Each method runs in a process of its own, whose peak memory includes the graph."""
    links = len(lfr(n, degree=9)[0])
    columns = "method", "AUC, 2,000 pairs", "AUC, all", "seconds to fit", "GB"
    table = Table(f"LFR, {n:,} nodes and {links:,} links", *columns)
    for name in names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            table.row(name, *pool.submit(on_lfr, n, name).result())


def on_lfr(n, name):
    """Katz solves for each source, so it is judged only on a sample of the held-out pairs."""
    lw.set_quiet(True)
    train, *held = hide_links(lw.Graph(lfr(n, degree=9)[0], nodes=range(n)))
    rows = np.random.default_rng(0).choice(len(held[0]), 1000, replace=False)
    model, seconds = timed_fit(train, name, {"features": 50} if name == "medlfrm" else {})
    areas = auc(model, *(p.take(rows) for p in held)), "" if name == "katz" else auc(model, *held)
    return *areas, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
