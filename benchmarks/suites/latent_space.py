"""The latent space family: published accuracy, DeepWalk beside GRAPE, and large graphs.

GRAPE runs under the interpreter that GRAPE_PYTHON names, and is skipped without it.
"""

import dataclasses
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import linkwise as lw
from benchmarks.common import Table, edges_path, load, race, whole_process
from linkwise.families.latent_space.deepwalk import DeepWalk
from linkwise.families.latent_space.matrix_factorization import MatrixFactorization
from linkwise.families.latent_space.node2vec import Node2Vec
from linkwise.sampling.pair_space import PairSpace
from linkwise.threads import thread_count

FACTORS = {"USAir": 0.918, "PB": 0.943, "Yeast": 0.881, "Celegans": 0.844, "Ecoli": 0.916}
EIGENMODEL = {"nips234": 0.927, "protein230": 0.931}
SETTINGS = {"dim": 128, "walks": 10, "length": 80, "window": 10, "negatives": 5}
SCALED = "deepwalk", "deepwalk -p walks=2", "latent-distance", "matrix-factorization", "eigenmodel"
PEER = Path(__file__).parents[1] / "peers" / "grape_deepwalk.py"


def run(data):
    for part in (factors, eigenmodel, walks, scale, hub):
        part(data)


def factors(data, repeats=10, names=FACTORS):
    losses = {loss: MatrixFactorization(loss=loss) for loss in ("pointwise", "ranking")}
    table = Table("matrix-factorization, AUC", "graph", *losses, "published")
    for name in names:
        graph = load(data, f"seal-{name}")
        result = lw.evaluate(graph, losses, repeats=repeats, negatives="uniform", lists=False)
        auc = dict(result.table.select("method", "auc").rows())
        table.row(name, *(auc[loss] for loss in losses), FACTORS[name])


def eigenmodel(data, repeats=10):
    columns = "graph", "mean", "lowest", "highest", "published"
    table = Table("eigenmodel with a fifth of pairs unknown, AUC", *columns)
    for name, published in EIGENMODEL.items():
        aucs = [_unknown_pairs_auc(load(data, name), seed) for seed in range(repeats)]
        table.row(name, np.mean(aucs), min(aucs), max(aucs), published)


def _unknown_pairs_auc(graph, seed):
    """As in the published protocol, no node loses its last link: it gets one back at random."""
    rng, links = np.random.default_rng(seed), graph.to_scipy().toarray() > 0
    held = np.triu(rng.random(links.shape) < 0.2, 1)
    held |= held.T
    for node in np.flatnonzero(links.any(axis=1)):
        if not (links[node] & ~held[node]).any():
            other = rng.choice(np.flatnonzero(links[node]))
            held[node, other] = held[other, node] = False
    pairs = np.argwhere(np.triu(held))
    train = lw.Graph(np.argwhere(np.triu(links & ~held)), nodes=graph.labels, unknown=pairs)
    return roc_auc_score(links[*pairs.T], lw.fit(train, "eigenmodel").score(pairs))


def walks(data, names=("ca-GrQc", "ca-AstroPh"), repeats=2):
    table = Table("Walks and skip-gram", "graph", "method", "seconds", "AUC")
    lw.fit([(0, 1), (1, 2)], "node2vec", p=0.5)
    for name in names:
        path = data / "splits" / f"{name}.npz"
        split = np.load(path)
        graph = lw.Graph(split["train"], nodes=range(int(split["n"])))
        pairs = np.vstack([split["pos"], split["neg"]])
        linked = np.arange(len(pairs)) < len(split["pos"])
        methods = DeepWalk(**SETTINGS), Node2Vec(p=0.25, q=4, **SETTINGS)
        models = {}
        runners = {
            m.name: lambda m=m, g=graph, o=models: o.update({m.name: m.fit(g)}) for m in methods
        }
        for method, seconds in race(runners, repeats).items():
            table.row(name, method, seconds, roc_auc_score(linked, models[method].score(pairs)))
        if "GRAPE_PYTHON" in os.environ:
            seconds, vectors = _grape(path)
            best = max(roc_auc_score(linked, s) for s in _peer_scores(graph, vectors, pairs))
            table.row(name, "GRAPE", seconds, best)


def _grape(split):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "vectors.npy"
        command = [os.environ["GRAPE_PYTHON"], PEER, split, output, str(thread_count())]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=folder).stdout
        return float(printed.split()[-1]), np.load(output)


def _peer_scores(graph, vectors, pairs):
    """The dot product, the cosine, and a logistic regression on the elementwise product."""
    products = vectors[pairs].prod(axis=1)
    yield products.sum(axis=1)
    yield products.sum(axis=1) / np.linalg.norm(vectors, axis=1)[pairs].prod(axis=1)
    rng, size = np.random.default_rng(0), min(graph.n_edges, 20_000)
    links = graph.records.take(rng.choice(len(graph.records), size, replace=False))
    known = links + PairSpace(graph, [graph.records]).sample(size, rng)
    rows = vectors[known.source] * vectors[known.target]
    yield (
        LogisticRegression(max_iter=300)
        .fit(rows, np.arange(2 * size) < size)
        .decision_function(products)
    )


def scale(data, methods=SCALED):
    """Whole processes: one fits and saves, and one lists a top 10 for every node."""
    columns = "method", "fit, s", "GB", "lists, s", "GB", "rows", "recall", "exact lists, s"
    table = Table("com-DBLP", *columns)
    with tempfile.TemporaryDirectory() as folder:
        saved, output = Path(folder) / "model.lw", Path(folder) / "lists.parquet"
        for method in methods:
            edges, choice = edges_path(data, "com-DBLP"), ["-m", *method.split()]
            fit = whole_process("fit", edges, *choice, "-o", saved)
            listing = whole_process("predict", saved, "--per-node", 10, "-o", output)
            lists = pl.read_parquet(output)
            table.row(method, *fit, *listing, lists.height, *_beside_exact(lw.load(saved), lists))


def _beside_exact(model, lists, size=2048):
    """On a sample of nodes: the recall, and the seconds of exact lists scaled up to all nodes."""
    exact = dataclasses.replace(model.method, search="exact").model(model.graph, model.state)
    nodes = np.random.default_rng(1).choice(model.graph.labels, size, replace=False)
    exact.recommend(nodes=nodes[:1])
    began = time.perf_counter()
    best = exact.recommend(nodes=nodes)
    seconds = (time.perf_counter() - began) * model.graph.n_nodes / size
    return best.join(lists, ["source", "target"]).height / best.height, seconds


def hub(data):
    table = Table("node2vec on a star: 16 dimensions, one walk of 10", "links", "seconds", "GB")
    settings = ["dim=16", "walks=1", "length=10", "p=0.25", "q=4"]
    with tempfile.TemporaryDirectory() as folder:
        star, output = Path(folder) / "star.parquet", Path(folder) / "vectors.parquet"
        for leaves in (250_000, 500_000, 1_000_000):
            pl.DataFrame({"source": 0, "target": np.arange(1, leaves + 1)}).write_parquet(star)
            arguments = (f"--param={setting}" for setting in settings)
            table.row(
                f"{leaves:,}",
                *whole_process("embed", star, "-m", "node2vec", "-o", output, *arguments),
            )
