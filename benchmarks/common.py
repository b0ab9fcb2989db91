"""Loading networks, timing, and printing tables."""

import dataclasses
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import polars as pl

import linkwise as lw
from linkwise.sampling.splits import joined, pair_split

SEAL = [
    f"seal-{name}"
    for name in ("USAir", "NS", "PB", "Yeast", "Celegans", "Power", "Router", "Ecoli")
]

# A child's peak memory starts from its parent's, so a small parent has to stand in between.
_MEASURE = """
import resource, subprocess, sys, time
cap = int(float(sys.argv[1]))
resource.setrlimit(resource.RLIMIT_CPU, (cap, cap))
start = time.perf_counter()
status = subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6, status)
"""


def edges_path(data, name):
    return data / name / "edges.tsv.gz"


def load(data, name):
    """A network's links alone, undirected, with its nodes numbered from 0."""
    if name == "BA-1M":
        return lw.Graph(barabasi_albert(1_000_000, 5))
    ends = pl.read_csv(edges_path(data, name), separator="\t")[:, :2].to_numpy()
    listed, path = ends[:0, 0], data / name / "nodes.tsv.gz"
    if path.exists():
        listed = pl.read_csv(path, separator="\t", columns=[0]).to_series().to_numpy()
    labels = np.unique(np.concatenate([ends.ravel(), listed]))
    graph = lw.Graph(np.searchsorted(labels, ends))
    links = np.column_stack([graph.links.source, graph.links.target])
    return lw.Graph(np.array(graph.labels)[links], nodes=range(len(labels)))


def each_keeps_a_link(graph, seed):
    """A fifth of the pairs unobserved, except one link of each node that would have none left."""
    split = pair_split(graph, 0.2, seed)
    test, degree = split.test, split.train.adjacency().degree.copy()
    held = np.ones(len(test), np.bool_)
    for link in np.random.default_rng(seed).permutation(len(test)):
        ends = [test.source[link], test.target[link]]
        if not degree[ends].all():
            held[link] = False
            degree[ends] += 1
    train = split.train.replace(
        records=joined(split.train.records, test.take(~held)).sorted(False),
        unknown=joined(test.take(held), split.pool).sorted(False),
    )
    return dataclasses.replace(split, train=train, test=test.take(held))


def barabasi_albert(n, per_node):
    """The links of a preferential-attachment graph with shuffled ids."""
    import networkit

    networkit.setSeed(0, False)
    links = networkit.generators.BarabasiAlbertGenerator(per_node, n).generate().iterEdges()
    return np.random.default_rng(0).permutation(n)[np.array(list(links))]


def race(runners, repeats=5):
    """The best time of each named function. They take turns, so that noise meets all alike."""
    best = dict.fromkeys(runners, np.inf)
    for _ in range(repeats):
        for name, runner in runners.items():
            time.sleep(0.05)  # OpenMP threads spin for a while after their work is done.
            start = time.perf_counter()
            runner()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


class Cost(NamedTuple):
    seconds: float
    cpu: float
    gigabytes: float
    status: float
    notes: str


def process_cost(*arguments, cap=1e9):
    """Of ``linkwise`` with these arguments, which is stopped after ``cap`` seconds of CPU."""
    command = [sys.executable, "-c", _MEASURE, cap, sys.executable, "-m", "linkwise", *arguments]
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    return Cost(*map(float, done.stdout.split()), done.stderr)


def whole_process(*arguments):
    """Seconds and peak gigabytes of ``linkwise`` with these arguments."""
    cost = process_cost(*arguments)
    if cost.status:
        raise RuntimeError(cost.notes)
    return cost.seconds, cost.gigabytes


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


class Table:
    """A Markdown table that prints each row as soon as it is measured."""

    def __init__(self, title, *columns):
        print(f"\n### {title}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells):
        texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("|", " | ".join(texts), "|", flush=True)
