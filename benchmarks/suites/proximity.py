"""Paths and walks: published accuracy, speed beside SciPy, scale, and forecasts."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import linkwise as lw
from benchmarks.common import SEAL, Table, edges_path, load, race, whole_process
from linkwise.evaluation.running import evaluate
from linkwise.families._arcs import transitions
from linkwise.families._specs import method_of
from linkwise.families.walks._meetings import corrections

# Zhang and Chen (2018)
PUBLISHED = {
    "katz:beta=0.001": [92.88, 94.85, 92.92, 92.24, 86.34, 65.39, 38.62, 93.50],
    "rooted-pagerank": [94.67, 94.89, 93.54, 92.76, 90.32, 66.00, 38.76, 95.57],
    "simrank": [78.89, 94.79, 77.08, 91.49, 77.07, 76.15, 37.40, 62.49],
}
PUBLISHED["simrank:steps=5"] = PUBLISHED["simrank"]
ERROR = 2e-6
SAMPLE = 192
FORECASTERS = [
    *("common-neighbors", "jaccard", "adamic-adar", "preferential-attachment"),
    *("shortest-path", "ccpa", "local-path", "l3", "propflow", "propflow:weighted=true"),
    *("katz", "katz:beta=0.005", "katz:beta=0.0005", "katz:weighted=true"),
    *("hitting-time", "hitting-time:normed=true", "hitting-time:restart=0.15"),
    *("commute-time", "commute-time:normed=true", "commute-time:restart=0.15"),
    *(f"rooted-pagerank:restart={restart}" for restart in (0.01, 0.15, 0.5)),
    *("local-random-walk", "simrank"),
    *(
        f"low-rank:form={form}:rank={rank}"
        for form in ("entry", "inner-product", "katz")
        for rank in (4, 64)
    ),
    *(
        f"unseen-bigrams:base={base}:graded={graded}"
        for base in ("common-neighbors", "katz")
        for graded in ("false", "true")
    ),
    *("pruned:drop=0.15", "pruned:drop=0.85"),
    *("radius-neighbors", "radius-neighbors:estimator=likelihood", "sweep"),
    *("supervised", "supervised:preset=hplp", "supervised-random-walk"),
]


def run(data):
    for part in (published, speed, scale, approximations, sketches, forecasts):
        part(data)


def published(data, specs=PUBLISHED):
    table = Table("AUC x 100, ours / published", "method", *SEAL)
    for spec in specs:
        cells = []
        for name, theirs in zip(SEAL, PUBLISHED[spec], strict=True):
            protocol = {"repeats": 10, "negatives": "uniform", "lists": False}
            result = evaluate(load(data, name), [method_of(spec, 0)], **protocol)
            cells.append(f"{100 * result.table['auc'][0]:.2f} / {theirs:.2f}")
        table.row(spec, *cells)


def speed(data):
    table = Table("Seconds, fit included", "job", "graph", "linkwise", "SciPy", "ratio", "errors")

    def compare(job, name, ours, theirs, errors, repeats):
        times = race({"ours": ours, "theirs": theirs}, repeats)
        ratio, errors = times["theirs"] / times["ours"], " / ".join(f"{e:.0e}" for e in errors)
        table.row(job, name, times["ours"], times["theirs"], f"{ratio:.1f}", errors)

    for name in ("ca-GrQc", "ca-AstroPh"):
        for method, dtype in [
            ("katz", "float64"),
            ("katz", "float32"),
            ("rooted-pagerank", "float32"),
        ]:
            compare(f"{method}, SciPy in {dtype}", name, *_rows(load(data, name), method, dtype), 7)
    compare("simrank, 10 steps", "ca-GrQc", *_simrank(load(data, "ca-GrQc")), 3)


def _rows(graph, method, dtype):
    """100 rows. SciPy is told just how many steps the error needs, and checks nothing."""
    sources = np.random.default_rng(0).choice(graph.n_nodes, 100, replace=False)
    roots, lists = (sources, np.arange(100)), graph.adjacency()
    options, start, step = {"beta": 0.005}, 1.0, 0.005 * lists.to_scipy(float)
    if method == "rooted-pagerank":
        options, start, step = {}, 0.15, 0.85 * transitions(lists).to_scipy().T.tocsr()
    rounded = step.astype(dtype)

    def iterate(matrix, steps, goal=None):
        x = np.zeros((graph.n_nodes, 100), matrix.dtype)
        x[roots] = start
        for done in range(steps):
            if goal is not None and np.abs(x - goal).max() <= ERROR:
                return done
            x = matrix @ x
            x[roots] += start
        return x

    def ours():
        return lw.fit(graph, method, tolerance=ERROR, solver="iterate", **options).score_rows(
            sources
        )

    exact = iterate(step, 130)
    steps, degree = iterate(rounded, 130, exact), np.maximum(lists.degree, 1)
    scores = exact * (1 if method == "katz" else 1 + degree[sources] / degree[:, None])
    scores[roots] = 0
    errors = np.abs(ours() - scores.T).max(), np.abs(iterate(rounded, steps) - exact).max()
    return ours, lambda: iterate(rounded, steps), errors


def _simrank(graph):
    walk = transitions(graph.adjacency()).to_scipy(np.float32)

    def ours():
        return lw.fit(graph, "simrank", steps=10)

    def theirs():
        table = np.eye(graph.n_nodes, dtype=np.float32)
        for _ in range(10):
            table = (np.float32(0.8) * walk) @ (walk @ table).T
            np.fill_diagonal(table, 1)
        return table

    gap = np.abs(ours().score_rows(range(100)) - theirs()[:100] + np.eye(100, graph.n_nodes))
    return ours, theirs, [gap.max()]


def scale(data, methods=("katz", "l3", "rooted-pagerank", "simrank"), name="com-DBLP"):
    table = Table(f"Top 10 for every node of {name}, whole process", "method", "seconds", "GB")
    for method in methods:
        with tempfile.TemporaryDirectory() as folder:
            command = ["predict", edges_path(data, name), "-q", "-m", method, "--per-node", 10]
            table.row(method, *whole_process(*command, "-o", Path(folder) / "lists.parquet"))


def approximations(data, names=("com-DBLP",)):
    table = Table(
        f"Against a precise run on {SAMPLE} nodes",
        "graph",
        "method",
        "share of top 10",
        "median error",
    )
    for name in names:
        graph = load(data, name)
        nodes = np.sort(np.random.default_rng(1).choice(graph.n_nodes, SAMPLE, replace=False))
        for method in ("katz", "rooted-pagerank"):
            exact = lw.fit(graph, method, solver="iterate", tolerance=1e-12).score_rows(nodes)
            table.row(name, method, *_agreement(lw.fit(graph, method, solver="push"), nodes, exact))
        lists = graph.adjacency()
        scaled = (lists.to_scipy(float) * np.maximum(lists.degree, 1) ** -0.5).tocsr()
        exact = (scaled[nodes] @ scaled @ lists.to_scipy(float)).toarray()
        table.row(name, "l3", *_agreement(lw.fit(graph, "l3"), nodes, exact))
        model = lw.fit(graph, "simrank", solver="sketch")
        table.row(name, "simrank", *_agreement(model, nodes, _simrank_rows(graph, nodes)))


def sketches(data, name="ca-GrQc"):
    table = Table(
        f"Against the exact solver on {name}", "method", "share of top 10", "median error"
    )
    graph = load(data, name)
    nodes = np.sort(np.random.default_rng(1).choice(graph.n_nodes, SAMPLE, replace=False))
    passages = [
        f"{method}{options}"
        for method in ("hitting-time", "commute-time")
        for options in ("", ":normed=true", ":restart=0.15")
    ]
    rough = dict.fromkeys(["simrank", *passages], ":solver=sketch") | {"propflow": ":cutoff=2e-4"}
    for spec, option in rough.items():
        exact = method_of(spec, 0).fit(graph).score_rows(nodes)
        table.row(spec, *_agreement(method_of(spec + option, 0).fit(graph), nodes, exact))


def _simrank_rows(graph, nodes):
    """The series of 30 steps without pruning, with corrections from other and more walks."""
    walk = transitions(graph.adjacency())
    kept = corrections(walk, 0.8, 1024, 1).astype(np.float32)[:, None]
    forward, rows = walk.to_scipy(np.float32), []
    for batch in nodes.reshape(-1, 16):
        chances = [(np.arange(graph.n_nodes)[:, None] == batch).astype(np.float32)]
        for _ in range(30):
            chances.append(forward.T @ chances[-1])
        total = 0
        for chance in chances[:0:-1]:
            total = np.float32(0.8) * (forward @ (total + kept * chance))
        rows.append(total.T)
    return np.vstack(rows)


def _agreement(model, nodes, exact):
    """A target that ties with the tenth best counts as one of the best."""
    floor = model.scorer.floor
    for row, node in zip(exact, nodes, strict=True):
        row[model.graph.adjacency().row(node)] = row[node] = floor
    lists, bars = model.recommend(10, nodes), np.partition(exact, -10)[:, -10]
    rows = np.searchsorted(nodes, lists["source"])
    found = exact[rows, lists["target"].to_numpy()]
    hits = (found >= bars[rows] - 1e-6 * np.abs(bars[rows])) & (found > floor)
    wanted = np.minimum((exact > floor).sum(axis=1), 10).sum()
    error = np.median(np.abs(lists["score"].to_numpy()[hits] / found[hits] - 1))
    return float(hits.sum() / wanted), f"{error:.1e}"


def forecasts(data, names=("CollegeMsg", "email-Eu-core-temporal")):
    """Each network's last fifth of rows is the test period; the Core has 3 neighbours in each."""
    methods, columns = {spec: method_of(spec, 0) for spec in FORECASTERS}, []
    for name in names:
        graph = lw.Graph(pl.read_csv(edges_path(data, name), separator="\t"))
        rows = evaluate(graph, methods, split="core").table
        columns.append(dict(rows.select("method", "lift").rows()))
        chance = (rows["precision@n"] / rows["lift"]).fill_nan(None).mean()
        print(f"\n{name}: a random guess is right {chance:.2%} of the time.")
    table = Table("Factor over a random guess", "method", *names)
    for spec in methods:
        table.row(f"`{spec}`", *(f"{column[spec] or np.nan:.1f}" for column in columns))
