"""The fast updates against enumeration."""

import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.special import digamma, softmax

import linkwise as lw
from linkwise.families.mixed_membership import _gibbs
from linkwise.families.mixed_membership._dirichlet import Memberships
from linkwise.families.mixed_membership._motifs import EVERY, Bag, Triples, kept_shares, subsample
from linkwise.families.mixed_membership._pairs import Blocks, Communities, Pairs, hold_out
from linkwise.families.mixed_membership._pruning import stick_weights
from linkwise.families.mixed_membership._triples import Triangles
from linkwise.families.mixed_membership._variational import Fit, Schedule
from tests.graphs import planted
from tests.reference import mixed_membership as reference

BATCH = Schedule(None, 0, 0, 1, 0, 0)


def small(seed, n=11, directed=False):
    network = nx.gnp_random_graph(n, 0.4, seed=seed, directed=directed)
    return network, lw.Graph(network)


def random_fit(model, n, seed):
    rng = np.random.default_rng(seed)
    model.eta = [0.2 + 5 * rng.random(table.shape) for table in model.eta]
    gamma = (0.1 + 9 * rng.random((n, len(model.alpha))) ** 3).astype(np.float32)
    if isinstance(model, Pairs):
        model.stratify(gamma)
    return Fit(model, gamma, np.zeros(n, np.int32), BATCH)


def triangles(graph, roles, delta, draws):
    lists = graph.adjacency()
    return Triangles(lists, Bag.of(graph, delta, draws, 0), np.full(roles, 0.3), 0.2, 0)


def test_weights_are_the_exponential_of_the_expected_log():
    gamma = np.geomspace(0.02, 1e7, 4000).astype(np.float32).reshape(-1, 40)
    members = Memberships.of(gamma)
    expected = softmax(digamma(gamma.astype(float)), axis=1)
    np.testing.assert_allclose(members.weights, expected, rtol=3e-7)
    np.testing.assert_allclose(members.totals, expected.sum(axis=0), rtol=1e-6)


@pytest.mark.parametrize(("roles", "delta"), [(1, None), (2, 3), (3, None), (5, 2), (6, 4)])
def test_triangular_update_and_bound_equal_enumeration(roles, delta):
    network, graph = small(roles)
    model = triangles(graph, roles, delta, EVERY)
    fit = random_fit(model, graph.n_nodes, 0)
    gamma = fit.members.gamma
    counts, outcomes, log_z = reference.triangular_sweep(network, delta, gamma, model.eta)
    cost = reference.divergence(gamma, 0.3) + sum(reference.divergence(t, 0.2) for t in model.eta)
    assert fit.bound() == pytest.approx(log_z - cost, rel=1e-6)
    fit.make_pass()
    np.testing.assert_allclose(gamma, 0.3 + counts, rtol=1e-5)
    for table, expected in zip(model.eta, outcomes, strict=True):
        np.testing.assert_allclose(table, 0.2 + expected, rtol=1e-5, atol=1e-5)


def test_sampled_motifs_give_unbiased_counts():
    _, graph = small(0, n=24)
    exact, sampled = (triangles(graph, 3, 6, draws) for draws in (EVERY, 1))
    fit = random_fit(exact, graph.n_nodes, 1)
    sampled.eta = exact.eta
    for model in (exact, sampled):
        model.prepare()
    draws = np.array([sampled.visit(fit.members, fit.nodes, key).counts for key in range(1000)])
    error = draws.mean(axis=0) - exact.visit(fit.members, fit.nodes, 0).counts
    assert (np.abs(error) < 4.5 * draws.std(axis=0) / np.sqrt(len(draws))).all()


@pytest.mark.parametrize("seed", range(3))
def test_motif_counts_match_a_triangle_count(seed):
    network = nx.powerlaw_cluster_graph(60, 3, 0.6, seed=seed)
    closed = sum(nx.triangles(network).values()) // 3
    wedges = sum(d * (d - 1) // 2 for _, d in network.degree) - 3 * closed
    graph = lw.Graph(network)
    lists = graph.adjacency()
    bag = subsample(lists, kept_shares(lists, None), np.random.default_rng(0))
    assert (bag.closed.sum(), (~bag.closed).sum()) == (closed, wedges)
    model = triangles(graph, 4, None, EVERY)
    random_fit(model, 60, seed).make_pass()
    same, paired, distinct = (table - 0.2 for table in model.eta)
    assert same[:, 1].sum() + paired[:, 2].sum() + distinct[1] == pytest.approx(closed, rel=1e-5)
    assert same[:, 0].sum() + paired[:, :2].sum() + distinct[0] == pytest.approx(wedges, rel=1e-5)


def test_subsamples_keep_each_motif_once_and_at_its_chance():
    network, graph = small(2)
    lists, rng, seen = graph.adjacency(), np.random.default_rng(0), []
    for _ in range(400):
        nodes = subsample(lists, kept_shares(lists, 3), rng).nodes
        seen.append({tuple(row) for row in np.sort(nodes).tolist()})
        assert len(seen[-1]) == len(nodes)
    for nodes, _, chance in reference.motifs(network, 3):
        assert np.mean([nodes in bag for bag in seen]) == pytest.approx(chance, abs=0.1)


def test_held_out_motifs_are_never_trained_on():
    graph = small(0, n=50)[1]
    lists, bag = graph.adjacency(), Bag.of(graph, None, EVERY, 0)
    held = {frozenset(row) for row in bag.held_out(lists, np.random.default_rng(0)).nodes.tolist()}
    drawn = bag.draw(np.arange(50, dtype=np.int32), bag.work(lists).sum(), 0)
    owners = np.repeat(np.arange(50), np.diff(drawn.bounds))
    trained = set(map(frozenset, np.column_stack([owners, drawn.others[: len(owners)]]).tolist()))
    assert len(held) > 200
    assert not held & trained


def test_a_wedge_between_an_unknown_pair_is_no_motif():
    network = small(0)[0]
    unknown = list(nx.non_edges(network))[::2]
    totals = []
    for graph in (lw.Graph(network), lw.Graph(network, unknown=unknown)):
        model = triangles(graph, 2, None, EVERY)
        random_fit(model, graph.n_nodes, 0).make_pass()
        totals.append(sum((table - 0.2).sum() for table in model.eta))
    spanned = sum(len(nx.common_neighbors(network, *pair)) for pair in unknown)
    assert totals[0] - totals[1] == pytest.approx(spanned, rel=1e-4)


BLOCKS = [Blocks(True), Blocks(False), Communities(None), Communities(0.03)]


def pair_model(blocks, draws):
    network, graph = small(3, n=14, directed=blocks.directed)
    unknown = list(nx.non_edges(network))[:5]
    graph = lw.Graph(network, unknown=unknown)
    every = (itertools.permutations if blocks.directed else itertools.combinations)(range(14), 2)
    skipped = set(unknown if blocks.directed else map(tuple, map(sorted, unknown)))
    pairs = [(i, j, int(not network.has_edge(i, j))) for i, j in every if (i, j) not in skipped]
    training, *watched = hold_out(graph, 0)
    return Pairs(training, watched, blocks, np.full(3, 0.3), draws), pairs


@pytest.mark.parametrize("blocks", BLOCKS)
def test_pair_update_and_bound_equal_enumeration(blocks):
    model, pairs = pair_model(blocks, EVERY)
    fit = random_fit(model, 14, 0)
    gamma, chances = fit.members.gamma, [np.exp(reference.expected_log(t)) for t in model.eta]
    factors = np.array([blocks.times(np.eye(3), blocks.factor(chances, y, 3)) for y in (0, 1)])
    counts, outcomes, log_z = reference.pair_sweep(pairs, gamma, factors)
    cost = reference.divergence(gamma, 0.3) + sum(reference.divergence(t, 1.0) for t in model.eta)
    assert fit.bound() == pytest.approx(log_z - cost, rel=1e-6)
    fit.make_pass()
    np.testing.assert_allclose(gamma, 0.3 + counts, rtol=1e-5)

    cells, alike = np.moveaxis(outcomes, 0, 2), np.eye(3, dtype=bool)
    if isinstance(blocks, Communities):
        expected = [cells[alike], cells[~alike].sum(axis=0)]
    elif blocks.directed:
        expected = [cells.reshape(-1, 2)]
    else:
        expected = [(cells + cells.swapaxes(0, 1) * ~alike[:, :, None])[np.triu_indices(3)]]
    for table, wanted in zip(model.eta, expected, strict=False):
        np.testing.assert_allclose(table, 1 + wanted, rtol=1e-5)


def test_stratified_non_links_are_unbiased():
    exact, sampled = (pair_model(BLOCKS[0], draws)[0] for draws in (EVERY, 2))
    fit = random_fit(exact, 14, 0)
    random_fit(sampled, 14, 0)
    for model in (exact, sampled):
        model.prepare()
    draws = np.array([sampled.visit(fit.members, fit.nodes, 2 * k).tables[0] for k in range(500)])
    error = draws.mean(axis=0) - exact.visit(fit.members, fit.nodes, 0).tables[0]
    assert (np.abs(error) <= 4.5 * draws.std(axis=0) / np.sqrt(len(draws)) + 1e-9).all()


def test_looking_ahead_ends_at_a_fixed_point_of_coordinate_ascent():
    exact, ahead = (pair_model(BLOCKS[2], draws)[0] for draws in (EVERY, 100))
    fit = random_fit(ahead, 14, 0)
    fit.schedule = Schedule(1.0, 1000, 0.1, 1, 0, 0)
    for _ in range(600):
        fit.make_pass()
    gamma, exact.eta = fit.members.gamma, ahead.eta
    exact.stratify(gamma)
    exact.prepare()
    np.testing.assert_allclose(
        0.3 + exact.visit(fit.members, fit.nodes, 0).counts, gamma, rtol=2e-3
    )


@pytest.mark.parametrize(
    ("method", "directed"),
    [("triangular", False), ("mmsb", True), ("mmsb", False), ("ammsb", False)],
)
def test_batch_bound_never_falls(method, directed):
    graph = lw.Graph(planted(inside=0.5, between=0.1), directed=directed)
    model = lw.fit(graph, method, roles=5, inference="batch", passes=40, tolerance=0)
    bound = model.trace()["bound"].to_numpy()
    assert len(bound) > 7
    assert (np.diff(bound) > 1e-7 * bound[0]).all()
    assert bound[-1] > bound[0] + 1


def test_stick_weights_recover_the_prior_of_the_memberships():
    alpha = np.array([2.0, 0.7, 0.2, 0.1])
    found = stick_weights(np.full(4, 0.75), 1e5 * reference.expected_log(alpha), 10**5, 3.0, 10.0)
    np.testing.assert_allclose(found, alpha, rtol=0.01)


def test_gibbs_sampler_matches_the_exact_posterior():
    motifs = Triples(np.array([[0, 1, 2], [2, 0, 3]], np.int32), np.array([True, False]))
    motifs = Triples(
        np.vstack([motifs.nodes, np.int32([[2, 1, 3]])]), np.append(motifs.closed, False)
    )
    states = np.array(list(itertools.product(range(3), repeat=9))).reshape(-1, 3, 3)
    states = states[states[:, 0, 0] == 0]  # the names of the roles are exchangeable
    exact = softmax(
        [reference.mmtm_log_joint(*motifs, roles, (4, 3), 0.6, 0.3) for roles in states]
    )
    chain, draws = _gibbs.Chain.of(motifs, np.zeros((3, 3), np.int32), (4, 3), 0.6, 0.3), []
    for key in np.random.default_rng(0).integers(1 << 62, size=40_000).tolist():
        chain.sweep(key)
        draws.append(chain.roles.copy())

    def alike(roles):
        flat = np.reshape(roles, (-1, 9))
        return (flat[:, :, None] == flat[:, None, :]).reshape(len(flat), -1)

    np.testing.assert_allclose(alike(draws).mean(axis=0), exact @ alike(states), atol=0.015)


def test_gibbs_counts_pool_into_the_parsimonious_tables():
    lists, rng = small(1)[1].adjacency(), np.random.default_rng(0)
    motifs = subsample(lists, kept_shares(lists, None), rng)
    chain = _gibbs.Chain.of(
        motifs, rng.integers(4, size=motifs.nodes.shape, dtype=np.int32), (11, 4), 1.0, 1.0
    )
    expected = [np.zeros((4, 2)), np.zeros((4, 3)), np.zeros(2)]
    for roles, closed in zip(chain.roles.tolist(), motifs.closed, strict=True):
        table, cell, _ = reference.entry(roles, None if closed else 0)
        expected[table][cell] += 1
    for table, wanted in zip(chain.pooled(), expected, strict=True):
        np.testing.assert_array_equal(table, wanted)
