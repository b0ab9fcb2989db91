"""The default method: its accuracy beside published figures and simple scores, and its speed."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import linkwise as lw
from benchmarks.common import SEAL, Table, edges_path, load, whole_process
from linkwise.sampling.splits import random_split

SEEDS = 10
SIMPLE = ["adamic-adar", "resource-allocation", "l3"]
WALKPOOL = [98.03, 99.02, 95.47, 98.30, 93.83, 91.28, 97.35, 98.66]
"""AUC x 100 on ``SEAL``, as published for WalkPool (2022)."""
TIMED = ["seal-NS", "jazz", "seal-Yeast", "ca-AstroPh", "com-DBLP"]


def run(data):
    accuracy(data)
    speed(data)
    start_up(data)


def accuracy(data):
    table = Table(
        f"auto, with a tenth of the links hidden (mean of {SEEDS} splits)",
        *("network", "AUC x 100", "WalkPool", "recall@10", "best simple"),
        *("precision@n", "best simple", "expected precision"),
    )
    rows = []
    for name, published in zip(SEAL, WALKPOOL, strict=True):
        auc, *rest = np.mean([one_split(load(data, name), seed) for seed in range(SEEDS)], axis=0)
        rows.append(100 * auc)
        ours, *simple = np.reshape(rest[:-1], (-1, 2))
        best = np.max(simple, axis=0)
        table.row(
            name,
            f"{rows[-1]:.2f}",
            f"{published:.2f}",
            ours[0],
            best[0],
            ours[1],
            best[1],
            rest[-1],
        )
    table.row("mean", f"{np.mean(rows):.2f}", f"{np.mean(WALKPOOL):.2f}", *[""] * 5)


def one_split(graph, seed):
    """auto's AUC, each method's recall@10 and precision@n, and the precision that auto expects."""
    split = random_split(graph, 0.1, seed, 0)
    hidden, n = split.test, len(split.test)
    truth = graph.pair_lists(hidden.source, hidden.target)
    absent = split.non_links.sample(n, np.random.default_rng(seed))

    def hits(frame):
        return truth.contains(*frame.select("source", "target").to_numpy().T.astype(np.int32)).sum()

    models = [lw.fit(split.train, method) for method in ["auto", *SIMPLE]]
    scores = [models[0].score_positions(pairs.source, pairs.target) for pairs in (hidden, absent)]
    figures = [lw.metrics.auc(np.arange(2 * n) < n, np.concatenate(scores))]
    tops = [model.top(n) for model in models]
    for model, top in zip(models, tops, strict=True):
        figures += [hits(model.recommend(10)) / (2 * n), hits(top) / n]
    return [*figures, tops[0]["score"].mean()]


def predict(data, name, folder):
    output = Path(folder) / "links.csv"
    return whole_process("predict", edges_path(data, name), "--per-node", 10, "-q", "-o", output)


def speed(data, names=TIMED):
    table = Table(
        "linkwise predict --per-node 10, whole process", "network", "links", "seconds", "GB"
    )
    with tempfile.TemporaryDirectory() as folder:
        predict(data, names[0], folder)
        for name in names:
            links = lw.read(edges_path(data, name)).n_edges
            seconds, memory = min(
                predict(data, name, folder) for _ in range(3 if links < 1e5 else 1)
            )
            table.row(name, f"{links:,}", f"{seconds:.1f}", f"{memory:.2f}")


def start_up(data):
    table = Table("Start-up", "command", "seconds")
    table.row("--help", f"{min(whole_process('--help')[0] for _ in range(5)):.2f}")
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder),
    ):
        table.row(
            f"predict on {TIMED[0]}, empty cache", f"{predict(data, TIMED[0], folder)[0]:.1f}"
        )
