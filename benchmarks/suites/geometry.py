"""The latent-distance theory on graphs from its own model."""

import numpy as np
from scipy import spatial

import linkwise as lw
from benchmarks.common import Table
from linkwise.generators import geometric_graph
from linkwise.kernels import balls


def run(data):
    intervals()
    best_pick()


def intervals(n=5000):
    table = Table(
        f"95% intervals on {n:,} nodes, for pairs within twice the median radius r",
        *("graph", "radii", "limits", "hold", "have an upper bound", "median width / r"),
    )
    exact, printed, estimated = ("known", "exact"), ("known", "printed"), ("degree", "exact")
    for name, model, cases in [
        ("degree 20", {"degree": 20}, [exact, printed]),
        ("degree 100", {"degree": 100}, [exact, printed, estimated]),
        ("degree 900", {"degree": 900}, [exact, printed]),
        ("degree 100, 4 dimensions", {"degree": 100, "dimension": 4}, [exact]),
        ("degree 100, paths of 3 hops", {"degree": 100}, [exact]),
        ("degree 100, logistic at 10 / r", {"degree": 100, "sharpness": 125}, [exact]),
        ("degrees 70 to 130", {"degree": np.geomspace(70, 130, n)}, [exact, estimated]),
        ("degrees 15 to 240", {"degree": np.geomspace(15, 240, n)}, [exact, printed, estimated]),
    ]:
        for radii, limits in cases:
            found = np.vstack(
                [
                    _intervals(n, model, radii, limits, 3 if "hops" in name else 2, seed)
                    for seed in range(3)
                ]
            )
            lower, truth, upper = found.T
            shares = np.mean([(lower <= truth) & (truth <= upper), upper < np.inf], axis=1)
            table.row(name, radii, limits, *map(float, shares), f"{np.median(upper - lower):.2f}")


def _intervals(n, model, radii, limits, hops, seed):
    made = geometric_graph(n, seed=seed, **model)
    unit, pairs = np.median(made.radii), np.random.default_rng(seed).integers(n, size=(200_000, 2))
    distances = made.distances(pairs)
    pairs = pairs[(distances > 0) & (distances < 2 * unit)][:2000]
    options = {"radius": "radius" if radii == "known" else radii}
    options["sharpness"] = model.get("sharpness")
    fitted = lw.fit(made.graph, "radius-neighbors", dimension=made.positions.shape[1], **options)
    found = fitted.distances(pairs, limits=limits, hops=hops).fill_null(np.inf)
    return np.column_stack([found["lower"], made.distances(pairs), found["upper"]]) / unit


def best_pick(radius=0.05):
    table = Table(
        f"The best common-neighbour pick against the nearest non-neighbour, r = {radius}",
        *("nodes", "mean degree", "mean extra distance / r", "largest"),
    )
    for n in (1000, 4000, 16_000, 32_000):
        made = geometric_graph(n, radius)
        picks = lw.fit(made.graph, "common-neighbors").recommend(1, range(500))
        nodes = picks["source"].to_numpy()
        degree = made.graph.adjacency().degree[nodes]
        near = spatial.KDTree(made.positions, boxsize=1).query(
            made.positions[nodes], degree.max() + 2
        )[0]
        extra = made.distances(picks[:, :2]) - near[np.arange(len(nodes)), degree + 1]
        table.row(
            f"{n:,}",
            f"{n * balls.volume(radius, 2):.0f}",
            extra.mean() / radius,
            extra.max() / radius,
        )
