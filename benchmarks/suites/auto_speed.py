"""The speed of the default method: small and large networks, one node's list, and start-up."""

import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import linkwise as lw
from benchmarks.common import Table, barabasi_albert, edges_path, whole_process
from benchmarks.lfr import lfr
from benchmarks.lists import SIMPLE, askers, hits, recall
from linkwise.sampling.splits import random_split

REAL = ["seal-NS", "jazz", "seal-Yeast", "ca-AstroPh", "com-DBLP", "actor-movie", "ogbl-ddi"]
SIZES = [100_000, 1_000_000]
CHECKED = 10_000


def run(data):
    real(data)
    efforts(data)
    generated()
    one_node(data)
    start_up(data)


def predict(path, folder, *options):
    """Seconds and gigabytes from a file to a top 10 for every node."""
    output = Path(folder) / "links.parquet"
    return whole_process("predict", path, "--per-node", 10, "-q", "-o", output, *options)


def real(data, names=REAL):
    table = Table("predict --per-node 10, whole process", "network", "links", "seconds", "GB")
    with tempfile.TemporaryDirectory() as folder:
        predict(edges_path(data, REAL[0]), folder)
        for name in names:
            path, bipartite = edges_path(data, name), name == "actor-movie"
            links = lw.read(path, bipartite=bipartite).n_edges
            turns = range(2 if links < 1e5 else 1)
            seconds, memory = min(
                predict(path, folder, *["--bipartite"] * bipartite) for _ in turns
            )
            table.row(name, f"{links:,}", f"{seconds:.1f}", f"{memory:.2f}")


def efforts(data, name="seal-Yeast"):
    table = Table(f"Efforts on {name}, whole process", "effort", "seconds")
    with tempfile.TemporaryDirectory() as folder:
        for effort in ("fast", "best"):
            turns = (predict(edges_path(data, name), folder, "--effort", effort) for _ in range(2))
            table.row(effort, f"{min(turns)[0]:.1f}")


def generated(kinds=("LFR", "BA"), sizes=SIZES):
    """Some further links are generated and hidden, so that a sample of lists can be checked."""
    table = Table(
        "Generated networks, from CSV to Parquet",
        *("network", "nodes", "links", "seconds", "GB", "recall@10", "best simple"),
    )
    for kind in kinds:
        for n in sizes:
            links = lfr(n, 11.2)[0] if kind == "LFR" else barabasi_albert(n, 5)
            split = random_split(lw.Graph(links, nodes=range(n)), 0.1 if kind == "LFR" else 1e-3)
            with tempfile.TemporaryDirectory() as folder:
                split.train.to_frame().write_csv(path := Path(folder) / "edges.csv")
                seconds, memory = predict(path, folder)
                listed = pl.read_parquet(Path(folder) / "links.parquet")
            sources, places = askers(split, CHECKED)
            pairs = listed.filter(pl.col("source").is_in(sources.tolist()))[:, :2].to_numpy()
            ours = hits(split, *pairs.T).sum() / places
            simple = max(recall(lw.fit(split.train, name), split, CHECKED) for name in SIMPLE)
            sizes_of = f"{n:,}", f"{split.train.n_edges:,}"
            table.row(kind, *sizes_of, f"{seconds:.0f}", f"{memory:.1f}", ours, simple)


def one_node(data, names=("seal-Yeast", "ca-AstroPh", "com-DBLP")):
    table = Table("One node's top 10, of 1,000", "network", "median ms", "99th percentile")
    for name in names:
        model = lw.fit(edges_path(data, name))
        model.recommend(10, model.graph.labels[:1])
        times = []
        for node in np.random.default_rng(0).choice(model.graph.labels, 1000).tolist():
            start = time.perf_counter()
            model.recommend(10, [node])
            times.append(1000 * (time.perf_counter() - start))
        table.row(name, *(f"{ms:.1f}" for ms in np.quantile(times, [0.5, 0.99])))


def start_up(data):
    table = Table("Start-up", "command", "seconds")
    table.row("--help", f"{min(whole_process('--help')[0] for _ in range(5)):.2f}")
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder),
    ):
        seconds, _ = predict(edges_path(data, REAL[0]), folder)
        table.row(f"predict on {REAL[0]}, empty cache", f"{seconds:.1f}")
