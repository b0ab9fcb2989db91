"""Published figures under our protocol, and the cost of ranking all non-links."""

import numpy as np
from scipy import sparse
from sklearn import metrics as sk

import linkwise as lw
from benchmarks import common

# AUC x 100 of Adamic-Adar in Zhang and Chen (2018), in the order of common.SEAL.
PUBLISHED = [95.06, 94.45, 92.36, 89.43, 86.95, 58.79, 56.43, 95.36]
THREE = "common-neighbors,adamic-adar,resource-allocation"


def run(data):
    published(data)
    estimated_tails(data)
    against_scikit_learn(data)
    whole_commands(data)


def published(data):
    table = common.Table("Published figures", "network", "figure", "published", "ours", "gap")
    for name, theirs in zip(common.SEAL, PUBLISHED, strict=True):
        graph = common.load(data, name)
        result = lw.evaluate(graph, "adamic-adar", repeats=10, negatives="uniform", lists=False)
        ours = 100 * result.table["auc"][0]
        table.row(name, "Adamic-Adar AUC", f"{theirs:.2f}", f"{ours:.2f}", f"{ours - theirs:+.2f}")

    folder = data / "heart-citeseer"
    given = {"test": folder / "test_pos.txt", "lists": False}
    for words, negatives in (
        ("their", np.load(folder / "hard_test.npz")["pairs"]),
        ("our", "hard"),
    ):
        graph = lw.Graph(
            np.loadtxt(folder / "train_pos.txt", int),
            nodes=range(3327),
            features=sparse.load_npz(data / "citeseer" / "features.npz"),
        )
        result = lw.evaluate(graph, "resource-allocation", negatives=negatives, **given)
        ours = 100 * result.table["mrr"][0]
        figure = f"resource allocation MRR, {words} hard negatives"
        table.row(folder.name, figure, "10.84", f"{ours:.2f}", f"{ours - 10.84:+.2f}")


def estimated_tails(data):
    names = ["ndcg@10", "precision@n", "average_precision", "auc", "mrr"]
    table = common.Table("Estimate minus exact figure", "network", "method", *names)
    for name in ("seal-Yeast", "ca-GrQc"):
        graph = common.load(data, name)
        for method in ("preferential-attachment", "katz"):
            rough, exact = (
                lw.evaluate(graph, method, repeats=1, exact=exact).table[names] for exact in (0, 1)
            )
            table.row(name, method, *(f"{gap:+.5f}" for gap in (rough - exact).row(0)))


def against_scikit_learn(data):
    """The usual way: a sparse product for the scores, and scikit-learn for two of the metrics."""
    table = common.Table(
        "Adamic-Adar against all non-links, seconds", "network", "ours", "SciPy + scikit-learn"
    )
    for name in ("seal-USAir", "seal-Yeast", "ca-GrQc"):
        graph = common.load(data, name)

        def ours(graph=graph):
            return lw.evaluate(graph, "adamic-adar", repeats=1)

        train = ours().trials[0].split.train.adjacency().to_scipy(float)

        def theirs(graph=graph, train=train):
            weights = 1 / np.log(train.sum(axis=1).clip(2))
            asked = np.triu(train.toarray() == 0, 1)
            scores = (train.multiply(weights) @ train).toarray()[asked]
            labels = graph.adjacency().to_scipy().toarray()[asked]
            return sk.roc_auc_score(labels, scores), sk.average_precision_score(labels, scores)

        table.row(name, *common.race({"ours": ours, "theirs": theirs}, 2).values())


def whole_commands(data):
    table = common.Table("linkwise evaluate, from the file", "network", "methods", "seconds", "GB")
    for name, methods in (("com-DBLP", THREE), ("seal-USAir", None), ("seal-Yeast", None)):
        chosen = ["-m", methods] if methods else []
        cost = common.whole_process("evaluate", common.edges_path(data, name), "-q", *chosen)
        table.row(name, methods or "the default set", *cost)
