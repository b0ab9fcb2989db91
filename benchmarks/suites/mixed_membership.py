"""The mixed-membership family: link AUC, recovery of planted roles, and scale."""

import contextlib
import dataclasses
import functools
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import linkwise as lw
from benchmarks.common import Table, load, race
from benchmarks.lfr import lfr
from linkwise.generators.roles import mmsb_graph, power_law_graph
from linkwise.metrics import auc
from linkwise.metrics.overlap import overlapping_nmi
from linkwise.sampling.negatives import uniform_negatives
from linkwise.sampling.splits import random_split

GENERATORS = {"MMSB": mmsb_graph, "power law": power_law_graph}
# The AUC of the triangular model and of MMSB in Yin, Ho and Xing (2013).
PAPER = {
    "roget": (0.65, 0.72),
    "odlis": (0.81, 0.88),
    "yeast-bu": (0.75, 0.81),
    "ca-GrQc": (0.82, 0.77),
    "ca-AstroPh": (0.86, "-"),
    "MMSB": (0.93, 0.91),
    "power law": (0.97, 0.94),
    "power law, no mixing": (0.97, 0.94),
}
FIRST_SPLIT = 100
"""Lower numbers are for choosing defaults, and are never reported."""


def run(data):
    for part in (triangular_links, passes, pair_links, recovery, counting):
        part(data)
    for part in (scaling, two_threads, large, pair_lists):
        part(data)


def hiding(graph, repeat=0, share=0.1):
    """The training graph, and the AUC of a function of positions on the links that it lacks."""
    split = random_split(graph, share, repeat=repeat)
    absent = uniform_negatives(split, len(split.test), repeat=repeat).pairs
    ends = [np.concatenate(both) for both in zip(*map(_ends, (split.test, absent)), strict=True)]
    linked = np.arange(len(ends[0])) < len(split.test)
    return split.train, lambda score: auc(linked, score(*ends))


def _ends(pairs):
    return pairs.source, pairs.target


def mean_aucs(data, name, repeats, scorers):
    """``scorers(training graph, truth or None, seed)`` gives functions of positions."""
    rows, truth = [], None
    generator = GENERATORS.get(name.partition(",")[0])
    graph = None if generator else load(data, name)
    for repeat in range(FIRST_SPLIT, FIRST_SPLIT + repeats):
        if generator:
            mixing = {"mixing": 0} if "no mixing" in name else {}
            truth = generator(2000, 20, degree=40, seed=repeat, **mixing)
        training, measure = hiding(truth.graph if truth else graph, repeat)
        rows.append(
            [measure(score) if score else np.nan for score in scorers(training, truth, repeat)]
        )
    return ["-" if np.isnan(mean) else float(mean) for mean in np.mean(rows, axis=0)]


def triangular_links(data, repeats=5):
    def scorers(graph, truth, seed):
        model = lw.fit(graph, "triangular", seed=seed)
        shuffled = np.random.default_rng(seed).permutation(model.state["gamma"])
        models = [
            model,
            model.method.model(graph, model.state | {"gamma": shuffled}),
            dataclasses.replace(model.method, score="roles").model(graph, model.state),
            lw.fit(graph, "triangular", seed=seed, passes=1, delay=1e12),
            lw.fit(graph, "common-neighbors"),
        ]
        return [each.score_positions for each in models] + (
            [_with_true_roles(graph, truth), lambda *ends: truth.rates(np.column_stack(ends))]
            if truth
            else [None, None]
        )

    columns = "default", "roles shuffled", "roles alone", "seeding", "common neighbours"
    columns += "true roles", "true rates"
    table = Table("AUC of triangular", "graph", "paper", *columns)
    for name, (paper, _) in PAPER.items():
        few = name == "ca-AstroPh" or name.startswith(tuple(GENERATORS))
        table.row(name, str(paper), *mean_aucs(data, name, 2 if few else repeats, scorers))


def _with_true_roles(graph, truth):
    model = lw.fit(graph, "triangular", roles=truth.theta.shape[1], passes=2)
    gamma = (model.state["alpha"] + 100 * truth.theta.toarray()).astype(np.float32)
    return model.method.model(graph, model.state | {"gamma": gamma}).score_positions


def passes(data, names=("yeast-bu", "ca-GrQc")):
    """What a closer fit to the motifs does to the roles as predictors of links."""
    fits = {
        "the seeding": {"passes": 1, "delay": 1e12},
        "default": {},
        "inference=batch": {"inference": "batch"},
        "forgetting=0, tolerance=0": {"forgetting": 0, "tolerance": 0},
        "alpha=0.01": {"alpha": 0.01},
        "alpha=1": {"alpha": 1},
    }
    splits = [hiding(load(data, name), FIRST_SPLIT) for name in names]
    table = Table("Held-out log chance of motifs (AUC of roles alone)", "fit", *names)
    for label, options in fits.items():
        cells = []
        for graph, measure in splits:
            model = lw.fit(graph, "triangular", score="roles", **options)
            cells.append(
                f"{model.trace()['held_out'][-1]:.3f} ({measure(model.score_positions):.3f})"
            )
        table.row(label, *cells)


def pair_links(data, repeats=3):
    def scorers(graph, truth, seed):
        methods = "mmsb" if graph.n_nodes < 10_000 else None, "ammsb", "hdpr"
        return [name and lw.fit(graph, name, seed=seed).score_positions for name in methods]

    table = Table("AUC of the pair models", "graph", "paper's MMSB", "mmsb", "ammsb", "hdpr")
    for name, (_, paper) in PAPER.items():
        few = name == "ca-AstroPh" or name.startswith(tuple(GENERATORS))
        table.row(name, str(paper), *mean_aucs(data, name, 1 if few else repeats, scorers))


@contextlib.contextmanager
def threads(count):
    lw.set_threads(count)
    yield
    lw.set_threads(None)


def timed(graph, method, clock=time.perf_counter, **options):
    start = clock()
    model = lw.fit(graph, method, **options)
    return model, clock() - start


def recovery(data):
    fits = [("triangular", {}), ("triangular", {"inference": "gibbs"}), ("mmsb", {})]
    for method, options in fits:
        lw.fit(mmsb_graph(200, 2).graph, method, **options)
    title = "Overlapping NMI, and CPU seconds on one thread"
    table = Table(title, "generator", "nodes", "roles", "triangular", "with Gibbs", "mmsb")
    for name, generator in GENERATORS.items():
        for n, roles in ((1000, 10), (4000, 10), (4000, 40), (10_000, 10)):
            truth, cells = generator(n, roles, degree=16), []
            for method, options in fits:
                with threads(1):
                    model, seconds = timed(
                        truth.graph, method, time.process_time, roles=roles, **options
                    )
                nmi = overlapping_nmi(model.memberships(), truth.memberships())
                cells.append(f"{nmi:.2f} in {seconds:.1f} s")
            table.row(name, n, roles, *cells)


def counting(data):
    title = "Communities that hdpr finds among 2,000 nodes, from 100"
    table = Table(title, "generator", "planted", "found", "NMI")
    for name, generator in GENERATORS.items():
        for roles in (5, 10, 20, 40):
            truth = generator(2000, roles)
            model = lw.fit(truth.graph, "hdpr", roles=100)
            nmi = overlapping_nmi(model.memberships(), truth.memberships())
            table.row(name, roles, model.roles().height, nmi)


def scaling(data):
    """A fixed number of passes, seeding included."""
    table = Table("Ten passes of triangular on LFR graphs", "nodes", "roles", "threads", "seconds")
    graph = functools.cache(lambda n: lw.Graph(lfr(n)[0]))
    lw.fit(graph(22_000), "triangular", passes=1)
    for n, roles, count in (
        *((n, 100, 2) for n in (22_000, 66_000, 220_000)),
        *((66_000, roles, 2) for roles in (30, 300)),
    ):
        with threads(count):
            seconds = timed(graph(n), "triangular", roles=roles, passes=10, tolerance=0)[1]
        table.row(n, roles, count, seconds)


def two_threads(data, repeats=2):
    graph, made = lw.Graph(lfr(220_000)[0]), []
    lw.fit(mmsb_graph(200, 2).graph, "triangular")

    def fit(count):
        with threads(count):
            made.append(lw.fit(graph, "triangular", roles=100).trace().height - 1)

    best = race({count: functools.partial(fit, count) for count in (1, 2)}, repeats)
    table = Table("A whole fit of 220,000 nodes", "passes", "one thread", "two", "ratio")
    table.row(made[0], best[1], best[2], best[1] / best[2])


def large(data, names=("LFR", "com-DBLP", "web-NotreDame")):
    columns = "nodes", "links", "passes", "converged", "seconds", "peak GB", "AUC", "CN's AUC"
    columns += "top 10 for all, CPU s", "recall"
    table = Table("triangular with 100 roles", "graph", *columns, "held-out trace")
    for name in names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            table.row(name, *fresh.submit(_fit_large, data, name).result())


def _fit_large(data, name):
    lw.set_quiet(True)
    lw.fit(mmsb_graph(200, 2).graph, "triangular").recommend()
    graph = lw.Graph(lfr(1_100_000)[0]) if name == "LFR" else load(data, name)
    graph, measure = hiding(graph, share=0.008)
    model, seconds = timed(graph, "triangular", roles=100)
    aucs = [measure(each.score_positions) for each in (model, lw.fit(graph, "common-neighbors"))]
    trace = model.trace()["held_out"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    fit = len(trace) - 1, model.converged, seconds, peak
    words = " ".join(f"{value:.4f}" for value in trace)
    return graph.n_nodes, graph.n_edges, *fit, *aucs, *_lists(model), words


def _lists(model, checked=100):
    """CPU seconds of a top 10 for every node, and its recall against scoring every pair."""
    start, graph = time.process_time(), model.graph
    lists = model.recommend()
    seconds, labels, found = time.process_time() - start, graph.labels, 0
    for node in np.random.default_rng(0).permutation(graph.n_nodes)[:checked]:
        others = np.delete(
            np.arange(graph.n_nodes, dtype=np.int32), [node, *graph.adjacency().row(node)]
        )
        bar = np.sort(model.score_positions(np.full_like(others, node), others))[-10]
        found += (lists.filter(source=labels[node])["score"] >= bar * (1 - 1e-9)).sum()
    return seconds, found / (10 * checked)


def pair_lists(data):
    model = lw.fit(load(data, "com-DBLP"), "ammsb")
    table = Table("A top 10 for every node of com-DBLP", "method", "CPU seconds", "recall")
    table.row("ammsb", *_lists(model))
