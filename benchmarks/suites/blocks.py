"""Block models against published figures and graph-tool, and their cost on large graphs."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import sparse

import linkwise as lw
from benchmarks.common import Table, each_keeps_a_link, edges_path, load, race, whole_process
from linkwise.graph.records import Records
from linkwise.metrics import auc
from linkwise.sampling.negatives import uniform_negatives
from linkwise.sampling.pair_space import PairSpace
from linkwise.sampling.splits import joined, random_split

SBM_PUBLISHED = {
    "seal-USAir": 0.944,
    "seal-NS": 0.920,
    "seal-PB": 0.938,
    "seal-Yeast": 0.914,
    "seal-Celegans": 0.867,
    "seal-Ecoli": 0.939,
}
IRM_PUBLISHED = {"nips234": 0.948, "protein230": 0.934}
DEGREE_NETWORKS = {
    "karate": 3,
    "dolphins": 3,
    "celegans-neural": 1,
    "seal-USAir": 1,
    "seal-PB": 1,
}
"""With the number of splits at each share."""
PEER = Path(__file__).parents[1] / "peers" / "graph_tool_blocks.py"


def run(data):
    accuracy = (published, relational, relations_and_newcomers, priors, hierarchy, degrees)
    for part in (*accuracy, peers, growth, large):
        part(data)


def separation(model, links, non_links):
    pairs = joined(links, non_links)
    scores = model.score_positions(pairs.source, pairs.target)
    return auc(np.arange(len(pairs)) < len(links), scores)


def mean_auc(graph, method, seeds, **options):
    """With a tenth of the links hidden, against as many random non-links."""
    values = []
    for seed in range(seeds):
        split = random_split(graph, 0.1, seed)
        negatives = uniform_negatives(split, len(split.test), seed).pairs
        values.append(separation(lw.fit(split.train, method, **options), split.test, negatives))
    return float(np.mean(values))


def published(data, names=SBM_PUBLISHED):
    table = Table("sbm: AUC over ten splits", "network", "published", "sbm")
    for name in names:
        table.row(name, SBM_PUBLISHED[name], mean_auc(load(data, name), "sbm", 10))


def relational(data):
    table = Table("irm: AUC over ten splits of pairs", "network", "published", "irm", "paper")
    for name, target in IRM_PUBLISHED.items():
        splits = [each_keeps_a_link(load(data, name), seed) for seed in range(10)]
        means = (
            np.mean(
                [separation(lw.fit(s.train, "irm", prior=prior), s.test, s.pool) for s in splits]
            )
            for prior in ("nested", "paper")
        )
        table.row(name, target, *means)


def relations_and_newcomers(data):
    table = Table("irm: AUC with relations and attributes", "network", "asked", "irm")
    for name in ("kinship", "nations"):
        graph = lw.read(edges_path(data, name), directed=True)
        result = lw.evaluate(graph, ["irm"], split="pairs", repeats=1, lists=False)
        table.row(name, "every relation of a fifth of the pairs", result.table["auc"][0])

    graph, rng = load(data, "cora"), np.random.default_rng(0)
    graph = graph.replace(
        features=sparse.csr_array(sparse.load_npz(data / "cora" / "features.npz"))
    )
    links, new = Records(graph.links.source, graph.links.target), rng.random(graph.n_nodes) < 0.1
    hidden = new[links.source] | new[links.target]
    non_links = PairSpace(graph, [links]).sample(50_000, rng)
    non_links = non_links.take(new[non_links.source] | new[non_links.target])
    for attributes in (True, False):
        model = lw.fit(graph.without_links(hidden), "irm", attributes=attributes)
        asked = f"the links of a tenth of the nodes, {'with' if attributes else 'without'} words"
        table.row("cora", asked, separation(model, links.take(hidden), non_links))


def priors(data):
    kinds = [
        (method, prior) for method in ("sbm", "dcsbm") for prior in ("paper", "sparse", "nested")
    ]
    table = Table("Priors: AUC over two splits", "network", *map(" ".join, kinds))
    for name in ("seal-USAir", "seal-Celegans", "jazz", "seal-NS"):
        graph = load(data, name)
        table.row(name, *(mean_auc(graph, method, 2, prior=prior) for method, prior in kinds))


def hierarchy(data):
    table = Table("hrg: AUC over five splits", "network", "hrg", "paper", "common-neighbors")
    for name in ("terrorists-911", "grassland", "football", "seal-USAir"):
        graph = load(data, name)
        trees = (mean_auc(graph, "hrg", 5, prior=prior) for prior in ("sparse", "paper"))
        table.row(name, *trees, mean_auc(graph, "common-neighbors", 5))


def degrees(data, names=DEGREE_NETWORKS):
    """Hubs are the fifth of the nodes with the most links left."""
    methods = ("dcsbm", "sbm", "common-neighbors")
    columns = [*methods, *(f"{method}, hubs" for method in methods)]
    table = Table("Degree correction: AUC", "network", "removed", *columns)
    for name in names:
        graph = load(data, name)
        for share in (0.05, 0.1, 0.2, 0.3, 0.4, 0.5):
            splits = (random_split(graph, share, seed) for seed in range(DEGREE_NETWORKS[name]))
            values = [_overall_and_between_hubs(split, methods) for split in splits]
            means = np.ma.masked_invalid(values).mean(axis=0).filled(np.nan)
            table.row(name, f"{share:.0%}", *means)


def _overall_and_between_hubs(split, methods):
    degree, test = split.train.adjacency().degree, split.test
    hub = degree >= np.quantile(degree, 0.8)
    models, values = [lw.fit(split.train, method) for method in methods], []
    for nodes in (np.ones_like(hub), hub):
        space = PairSpace(split.train, [*split.barred, test], nodes)
        non_links = space.sample(min(len(space), 20_000), np.random.default_rng(0))
        links = test.take(nodes[test.source] & nodes[test.target])
        values += [separation(m, links, non_links) if len(links) else np.nan for m in models]
    return values


def peers(data, names=("seal-USAir", "seal-Yeast")):
    """One thread each. The time covers the fit and the scores of the test pairs."""
    table = Table("dcsbm and graph-tool", "network", "model", "AUC", "seconds")
    lw.set_threads(1)
    for name in names:
        path = data / "splits" / f"{name}.npz"
        split = np.load(path)
        graph = lw.Graph(split["train"], nodes=range(int(split["n"])))
        pairs = np.vstack([split["pos"], split["neg"]])
        labels = np.arange(len(pairs)) < len(split["pos"])
        accuracy = np.mean(
            [auc(labels, lw.fit(graph, "dcsbm", seed=seed).score(pairs)) for seed in range(3)]
        )
        seconds = race({name: lambda g=graph, p=pairs: lw.fit(g, "dcsbm").score(p)}, 2)[name]
        table.row(name, "dcsbm", accuracy, seconds)
        for model in ("flat", "nested") if "GRAPH_TOOL_PYTHON" in os.environ else ():
            with tempfile.TemporaryDirectory() as folder:
                scores = Path(folder) / "scores.npy"
                command = [os.environ["GRAPH_TOOL_PYTHON"], PEER, path, model, scores]
                seconds = float(subprocess.run(command, check=True, capture_output=True).stdout)
                table.row(name, f"graph-tool {model}", auc(labels, np.load(scores)), seconds)
    lw.set_threads(None)


def growth(data):
    """The difference of two short runs leaves out the start."""
    table = Table("dcsbm: one sweep", "network", "links", "blocks", "ms", "µs per link")
    for name in ("seal-Yeast", "ca-GrQc", "ca-AstroPh", "com-DBLP"):
        graph, seconds = load(data, name), []
        for sweeps in (8, 8, 24)[graph.n_edges > 100_000 :]:
            start = time.perf_counter()
            model = lw.fit(graph, "dcsbm", chains=1, samples=4, sweeps=sweeps)
            seconds.append(time.perf_counter() - start)
        each, blocks = (seconds[-1] - seconds[-2]) / 16, model.state["blocks"].max() + 1
        table.row(name, graph.n_edges, blocks, 1e3 * each, 1e6 * each / graph.n_edges)


def large(data, names=("ca-AstroPh", "com-DBLP")):
    table = Table("linkwise predict -m dcsbm --per-node 10", "network", "seconds", "GB")
    for name in names:
        path = edges_path(data, name)
        table.row(name, *whole_process("predict", path, "-m", "dcsbm", "--per-node", 10))
