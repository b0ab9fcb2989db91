"""Supervised random walks under the protocol of Backstrom and Leskovec, and ``supervised``."""

import time

import numpy as np
import polars as pl

import linkwise as lw
from benchmarks.common import Table, edges_path, load
from linkwise.evaluation.running import evaluate
from linkwise.families._specs import method_of
from linkwise.metrics import Standing
from linkwise.sampling.temporal import temporal_split
from tests.reference.supervised_walks import planted_walks

WALK = "supervised-random-walk"
LOGISTIC = {
    "classifier": "logistic",
    "distance": 2,
    "features": (
        *("common-neighbors", "adamic-adar", "jaccard", "rooted-pagerank:restart=0.3:solver=push"),
        *("adamic-adar:half_life=30d", "degree", "strength"),
    ),
}


def run(data):
    planted()
    for name in ("facebook-wosn-wall-first", "email-Eu-core-temporal"):
        later_links(data, name)
    classifiers(data)


def planted():
    table = Table("Planted weights, 1,000 nodes", "planted", "learned")
    for seed, weights in enumerate([[1.0, -1.0], [0.5, 1.5], [-2.0, 0.0]]):
        graph, options = planted_walks(weights, 1000, seed)
        learned = lw.fit(graph, WALK, **options).state["weights"][0, 0, :2]
        table.row(weights, learned.round(2).tolist())


def later_links(data, name):
    """Sources have 10 neighbours or more, and later link to at least 5 nodes two hops away."""
    split = temporal_split(lw.Graph(pl.read_csv(edges_path(data, name), separator="\t")), 0.2)
    graph, later = split.train, split.train.pair_lists(split.test.source, split.test.target)
    lists = graph.adjacency()
    u, v = (lists.to_scipy() @ lists.to_scipy()).nonzero()
    kept = (u != v) & ~lists.contains(u, v) & (lists.degree[u] >= 10)
    kept &= np.bincount(u, kept & later.contains(u, v))[u] >= 5
    u, v = u[kept], v[kept]
    pairs, linked = graph.index.frame(u, v), later.contains(u, v)
    title = f"{name}: {len(np.unique(u))} sources, {linked.sum():,} links among {len(u):,} pairs"
    table = Table(title, "method", "AUC per source", "hits in 20", "seconds to fit")

    def report(label, scores, seconds):
        standing = Standing.of(scores[linked], scores[~linked], (u[linked], u[~linked]))
        source = np.unique(standing.lists, return_inverse=True)[1]
        auc = np.mean(np.bincount(source, standing.auc()) / np.bincount(source))
        table.row(label, auc, f"{20 * standing.precision_at(20).mean():.2f}", f"{seconds:.1f}")

    for label, method, options in [
        ("Adamic-Adar", "adamic-adar", {}),
        ("logistic regression", "supervised", LOGISTIC),
        ("plain walk, whole graph", "rooted-pagerank", {"restart": 0.3, "solver": "iterate"}),
        ("plain walk, two hops", WALK, {"iterations": 0}),
        ("supervised walk", WALK, {}),
        ("supervised walk, one edge type", WALK, {"edge_types": False}),
        ("supervised walk, squared loss", WALK, {"loss": "squared"}),
        ("supervised walk, Huber loss", WALK, {"loss": "huber"}),
    ]:
        start = time.perf_counter()
        model = lw.fit(graph, method, **options)
        seconds = time.perf_counter() - start
        scores = model.walk(pairs) if method == WALK else model.score(pairs)
        if method == "rooted-pagerank":  # one direction, as in the paper
            scores *= lists.degree[v] / (lists.degree[u] + lists.degree[v])
        report(label, scores, seconds)
        if label in ("supervised walk", "plain walk, two hops"):
            report(f"{label}, both directions", model.score(pairs), seconds)


def classifiers(data, names=("seal-USAir", "seal-Celegans", "seal-PB", "seal-Yeast")):
    specs = ["resource-allocation", "l3", "supervised"]
    specs += [
        f"supervised:{option}"
        for option in ("classifier=forest", "classifier=logistic", "preset=hplp")
    ]
    table = Table("AUC / recall@10, one split", "graph", *specs)
    for name in names:
        methods = {spec: method_of(spec, 0) for spec in specs}
        rows = evaluate(load(data, name), methods, repeats=1).table.select(
            "method", "auc", "recall@10"
        )
        cells = {spec: f"{auc:.3f} / {recall:.3f}" for spec, auc, recall in rows.rows()}
        table.row(name, *(cells[spec] for spec in specs))
