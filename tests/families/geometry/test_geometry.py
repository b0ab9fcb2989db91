import networkx as nx
import numpy as np
import pytest
from scipy import optimize, stats

import linkwise as lw
from linkwise.families.geometry._long_paths import simple_paths
from linkwise.generators import geometric_graph
from linkwise.kernels import balls
from tests.reference.proximity import GRAPHS, assert_scores, matrix

N = 1500
EQUAL = geometric_graph(N, 0.1)
DISTINCT = geometric_graph(N, np.geomspace(0.04, 0.16, N))
THREE_RADII = geometric_graph(N, np.repeat([0.05, 0.1, 0.15], N // 3))


def near_pairs(made, within, size=1500):
    pairs = np.random.default_rng(0).integers(N, size=(40 * size, 2))
    distances = made.distances(pairs)
    return pairs[(distances > 0) & (distances < within)][:size]


def lens(radius, distance):
    """The overlap of two equal discs."""
    half = np.minimum(distance / 2, radius)
    return 2 * radius**2 * np.arccos(half / radius) - 2 * half * np.sqrt(radius**2 - half**2)


@pytest.mark.parametrize("dimension", [1, 2, 5])
def test_overlaps_match_counting_points(dimension):
    points = np.random.default_rng(0).uniform(-1, 1, (200_000, dimension))
    inside = points[np.linalg.norm(points, axis=1) <= 1]
    for radius, distance in [(1, 0), (1, 0.7), (0.5, 0.3), (2, 0), (2, 1.6), (0.6, 1.2), (1, 2.5)]:
        shared = np.linalg.norm(inside - distance * np.eye(dimension)[0], axis=1) <= radius
        counted = 2**dimension * shared.sum() / len(points)
        assert balls.overlap(1, radius, distance, dimension) == pytest.approx(
            counted, rel=0.03, abs=0.01
        )
    assert balls.distance_of(balls.overlap(2, 2, 1.3, dimension), 2, dimension) == pytest.approx(
        1.3
    )


@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_radius_neighbors(kind):
    a = matrix(GRAPHS[kind])
    expected = a * np.maximum(a.sum(axis=0), 1) ** (-1 / 3) @ a.T
    assert_scores(lw.fit(GRAPHS[kind], "radius-neighbors", dimension=3), expected)


def test_the_dimension_follows_held_out_links():
    """Among cliques, hubs with random links mislead, and a low dimension discounts them most."""
    rng = np.random.default_rng(0)
    hubs = [(600 + hub, node) for hub in range(30) for node in rng.choice(600, 150)]
    assert lw.fit([*nx.caveman_graph(150, 4).edges, *hubs], "radius-neighbors").dimension == 1


def test_the_estimate_maximises_the_likelihood():
    pairs, a = near_pairs(THREE_RADII, 0.2, 25), matrix(THREE_RADII.graph)
    model = lw.fit(THREE_RADII.graph, "radius-neighbors", radius="radius", estimator="likelihood")
    grid, expected = np.linspace(0, 0.2999, 3000), []
    for u, v in pairs:
        counts = (a[u] * a[v]).reshape(3, -1).sum(axis=1)[:, None]
        chances = lens(np.array([[0.05], [0.1], [0.15]]), grid)
        expected.append(grid[stats.binom.logpmf(counts, N // 3, chances).sum(axis=0).argmax()])
    assert model.distances(pairs)["estimate"].to_numpy() == pytest.approx(expected, abs=1e-3)
    assert -model.score(pairs) == pytest.approx(expected, abs=1e-3)


def test_equal_radii_give_the_binomial_interval():
    for row in (
        lw.fit(EQUAL.graph, "sweep", radius=0.1)
        .distances(near_pairs(EQUAL, 0.15, 10), 0.9)
        .rows(named=True)
    ):
        low, high = stats.binomtest(row["common"], N).proportion_ci(0.9)
        assert lens(0.1, row["upper"]) == pytest.approx(low, rel=1e-6)
        assert lens(0.1, row["lower"]) == pytest.approx(min(high, np.pi * 0.01), rel=2e-3)


def test_the_sweep_takes_the_best_radius():
    pairs, a = near_pairs(THREE_RADII, 0.2, 10), matrix(THREE_RADII.graph)
    scores = lw.fit(THREE_RADII.graph, "sweep", radius="radius", confidence=0.7).score(pairs)
    for (u, v), score in zip(pairs, scores, strict=True):
        bounds = []
        for radius, trials in [(0.05, 500), (0.1, 1000), (0.15, 1500)]:
            if found := int(a[u, :trials] @ a[v, :trials]):
                least = stats.binomtest(found, trials).proportion_ci(1 - 0.3 / 3).low
                bounds.append(
                    optimize.brentq(lambda d, r, x: lens(r, d) - x, 0, 1, (radius, least))
                )
        assert -score == pytest.approx(min(bounds))


@pytest.mark.parametrize("limits", ["exact", "printed"])
@pytest.mark.parametrize(
    ("made", "radius"),
    [(EQUAL, 0.1), (EQUAL, "equal"), (EQUAL, "degree"), (DISTINCT, "radius"), (DISTINCT, "degree")],
)
def test_intervals_hold_and_exact_ones_say_something(made, radius, limits):
    pairs = near_pairs(made, 0.18)
    model = lw.fit(made.graph, "radius-neighbors", radius=radius, dimension=2)
    found = model.distances(pairs, 0.9, limits=limits).fill_null(np.inf)
    lower, upper, truth = (
        found["lower"].to_numpy(),
        found["upper"].to_numpy(),
        made.distances(pairs),
    )
    assert ((lower <= truth) & (truth <= upper)).mean() >= 0.9
    if limits == "exact":
        assert np.median(upper - lower) < (0.25 if made is DISTINCT else 0.1)


def test_intervals_hold_under_logistic_links():
    made = geometric_graph(N, 0.1, sharpness=60)
    pairs = near_pairs(made, 0.18)
    found = lw.fit(made.graph, "sweep", radius=0.1, sharpness=60).distances(pairs, 0.9)
    truth = made.distances(pairs)
    assert 0.9 <= ((found["lower"] <= truth) & (found["upper"] >= truth)).mean() < 0.98
    assert abs((found["estimate"] - truth).median()) < 0.005


def test_longer_paths_bound_pairs_without_common_neighbours():
    pairs = near_pairs(EQUAL, 0.28, 300)
    model = lw.fit(EQUAL.graph, "radius-neighbors", radius=0.1)
    two, three = (model.distances(pairs, hops=hops)["upper"] for hops in (2, 3))
    assert three.null_count() < 20 < 100 < two.null_count()
    assert (three.fill_null(np.inf).to_numpy() >= EQUAL.distances(pairs)).mean() >= 0.95
    assert three.max() <= 0.3 + 1e-12


@pytest.mark.parametrize("hops", [3, 4, 5])
def test_simple_paths_are_counted(hops):
    graph = GRAPHS["undirected"]
    network, (u, v) = nx.Graph(matrix(graph)), np.array(np.triu_indices(7, 1), np.int32)
    expected = [
        sum(len(p) == hops + 1 for p in nx.all_simple_paths(network, *ends, hops))
        for ends in zip(u, v, strict=True)
    ]
    assert simple_paths(graph.adjacency(), u, v, hops).tolist() == expected


@pytest.mark.parametrize("options", [{"bound": "lower"}, {"bound": "middle"}])
def test_each_bound_ranks_nearer_pairs_higher(options):
    pairs = near_pairs(DISTINCT, 0.2)
    scores = lw.fit(DISTINCT.graph, "sweep", radius="radius", **options).score(pairs)
    assert stats.spearmanr(scores, DISTINCT.distances(pairs)).statistic < -0.6


def test_the_distance_command(cli, file):
    edges, asked = file("a,b\nb,c\nc,d\nd,a\nx,y"), file("a,c\na,x", "pairs.csv")
    header, near, far = cli("distance", edges, asked).out.splitlines()
    assert header == "source,target,common,estimate,lower,upper"
    assert near.startswith("a,c,2,")
    assert far.startswith("a,x,0,,")
    for wrong, message in [
        (["-m", "katz"], "no distances"),
        (["--confidence", 95], "such as 0.95"),
        (["--hops", 9], "from 2 to 6"),
        (["-p", "radius=degre"], "Did you mean 'degree'"),
    ]:
        assert message in cli("distance", edges, asked, *wrong).err
