"""Walks, skip-gram steps, and the two methods made of them."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import linkwise as lw
from linkwise.families.latent_space._choices import Choices
from linkwise.families.latent_space._skip_gram import deal_pairs
from linkwise.families.latent_space._skip_gram_steps import Batch, train
from linkwise.families.latent_space._walks import Bias, draw_walks
from linkwise.families.latent_space.deepwalk import symmetric_factors
from linkwise.graph import Adjacency
from linkwise.kernels.packs import packed
from tests.graphs import planted
from tests.reference import latent_space as reference


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (200, 300), (0.2, 0.5)])
@pytest.mark.parametrize("kind", ["plain", "weighted", "directed"])
def test_walks_are_as_frequent_as_their_exact_chances(kind, p, q):
    weights = np.zeros((6, 6))
    for u, v, weight in [
        (0, 1, 1),
        (0, 2, 3),
        (1, 2, 2),
        (1, 3, 5),
        (2, 4, 1),
        (3, 4, 2),
        (1, 5, 1),
    ]:
        weights[u, v] = weight
    if kind == "directed":
        weights[1, 0], weights[4, 1], weights[2, 1] = 2, 1, 4
    else:
        weights += weights.T
    weights = weights > 0 if kind == "plain" else weights
    arcs, walks = Adjacency.from_scipy(sparse.csr_array(weights)), np.empty((40_000, 5), np.int32)
    draw_walks(Choices.of(arcs), Bias(1 / p, 1 / q), np.zeros(len(walks), np.int32), 7, walks)

    seen, exact = Counter(map(tuple, walks.tolist())), reference.walk_chances(weights, 0, 4, p, q)
    assert set(seen) <= set(exact)
    for walk, chance in exact.items():
        low, high = stats.binom.interval(1 - 1e-6, len(walks), chance)
        assert low <= seen[walk] <= high


@given(st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=20))
def test_alias_tables_hold_exactly_the_weights(weights):
    n, weights = len(weights), np.array(weights)
    choices = Choices.of(Adjacency(np.array([0, n]), np.arange(n, dtype=np.int32), n, weights))
    keep = np.minimum(choices.keep, 1)
    mass = keep + np.bincount(choices.alias, 1 - keep, n)
    assert mass / n == pytest.approx(weights / weights.sum(), abs=1e-12)


def test_windows_shrink_with_distance_and_never_span_a_return():
    walks, slots = np.tile(np.int32([0, 1, 2, 3, ~4, 5]), (9000, 1)), np.zeros((6, 6), np.int64)
    deal_pairs(walks, 3, 1, np.arange(6, dtype=np.uint8), slots, np.empty((0, 2), np.int32))
    gap, piece = np.abs(np.subtract.outer(range(6), range(6))), np.arange(6) > 3
    expected = np.where((gap > 0) & (piece[:, None] == piece), (4 - gap) / 3, 0)
    assert slots / len(walks) == pytest.approx(expected, abs=0.02)
    assert not slots[expected == 0].any()


@pytest.mark.parametrize(("dim", "n_pairs", "noise"), [(5, 3, 7), (20, 16, 2), (16, 21, 7)])
def test_a_skip_gram_step_follows_the_gradient(dim, n_pairs, noise):
    rng, rate = np.random.default_rng(dim), 1e-4
    tables = packed(8, dim), packed(8, dim)
    for table in tables:
        table[:, :dim] = rng.normal(0, 0.5, (8, dim))
    before = [table.astype(float) for table in tables]
    pairs = rng.integers(5, size=(n_pairs, 2), dtype=np.int32)
    only = Choices.of(Adjacency(np.array([0, 1]), np.int32([noise]), 8))
    train(*tables, pairs, only, 0, rate, 0, Batch.room(3))
    for old, new in zip(before, tables, strict=True):
        gradient = reference.numerical_gradient(
            lambda: reference.skip_gram_loss(*before, pairs, [noise] * 3), old
        )
        assert (old - new) / rate == pytest.approx(gradient, rel=0.01, abs=0.02)


@pytest.mark.parametrize(
    ("method", "options"), [("deepwalk", {}), ("node2vec", {"p": 0.25, "q": 4})]
)
def test_many_blocks_give_the_same_vectors_on_any_number_of_threads(method, options):
    graph, found = lw.Graph(nx.connected_caveman_graph(130, 8)), []
    for threads in (1, 2, 5):
        lw.set_threads(threads)
        model = lw.fit(graph, method, dim=16, walks=2, **options)
        found.append(model.embedding().tobytes())
    assert len(set(found)) == 1
    assert (
        lw.fit(graph, method, dim=16, walks=2, seed=1, **options).embedding().tobytes() != found[0]
    )
    caves = np.arange(0, 1000, 8)
    assert (
        model.score(np.c_[caves + 2, caves + 3]).min()
        > model.score(np.c_[caves, caves[::-1] + 4][:40]).max()
    )


def test_isolated_nodes_get_zero_vectors_and_no_lists():
    model = lw.fit(lw.Graph(planted(), nodes=[99]), "deepwalk", dim=7)
    vectors = model.embedding()
    assert vectors.shape == (43, 7)
    assert vectors[:-1].all()
    assert not vectors[-1].any()
    assert model.recommend(nodes=[99]).is_empty()


def test_weights_steer_the_walks():
    rows = [(u, v, 50 if u // 5 == v // 5 else 1) for u, v in nx.complete_graph(10).edges]
    graph = lw.Graph(
        dict(zip(("source", "target", "weight"), zip(*rows, strict=True), strict=True))
    )
    scores = lw.fit(graph, "deepwalk", dim=8, window=2).score([row[:2] for row in rows])
    heavy = np.array([row[2] > 1 for row in rows])
    assert scores[heavy].min() > scores[~heavy].max()


def test_a_rate_that_diverges_is_an_error():
    with pytest.raises(lw.OptionError, match="rate"):
        lw.fit(planted(), "deepwalk", rate=1.0, negatives=50)


def test_the_context_score_is_the_symmetric_product_where_that_has_a_low_rank():
    rng = np.random.default_rng(0)
    words = rng.normal(size=(30, 4)).astype(np.float32)
    contexts = words * np.float32([2, 1, -1, 0.5])
    found = symmetric_factors(words, contexts)
    product = found["factors"] * found["signs"] @ found["factors"].T
    assert product == pytest.approx(words @ contexts.T, abs=1e-4)


def test_cosine_and_dot_read_the_embedding():
    for score in ("cosine", "dot"):
        model = lw.fit(planted(), "deepwalk", dim=8, walks=2, score=score)
        u, v = model.embedding()[[3, 20]]
        scale = np.linalg.norm(u) * np.linalg.norm(v) if score == "cosine" else 1
        assert model.score([(3, 20)])[0] == pytest.approx(u @ v / scale, abs=1e-5)


def test_a_hub_that_fills_every_batch_does_not_blow_up():
    star = np.c_[np.zeros(100_000, int), np.arange(1, 100_001)]
    model = lw.fit(star, "node2vec", dim=16, walks=1, length=10, p=0.25, q=4)
    assert np.abs(model.embedding()).max() < 10
