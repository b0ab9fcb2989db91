"""The samplers against posteriors that are enumerated exactly."""

import dataclasses
import functools
import itertools
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp

import linkwise as lw
from linkwise.compiling import kernel
from linkwise.families import registry
from linkwise.families.blocks._cells import is_roomy, log_rising, rising_growth
from linkwise.families.blocks._chain import HYPER_SPREAD, LADDER, Chain
from linkwise.families.blocks._moves import merge_or_split, move_nodes
from linkwise.families.blocks._tree_chain import GAPS_PRIOR, LINKS_PRIOR
from tests.reference import blocks as exact
from tests.reference.blocks import Data

BARBELL = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
MULTI = [*BARBELL, *[(0, 1)] * 4, (4, 5), (4, 5), (0, 0), (5, 5), (5, 5)]
ARCS = [(0, 1), (1, 0), (0, 2), (1, 2), (3, 2), (3, 4), (4, 5), (3, 5), (5, 3)]
SIDES = [(0, 4), (0, 5), (1, 4), (1, 5), (2, 6), (2, 7), (3, 6), (3, 7), (1, 6)]
KINDS = [(*arc, 0) for arc in ARCS] + [(0, 1, 1), (2, 4, 1), (2, 5, 1), (0, 4, 1), (1, 5, 1)]
COLOURS = ["x", "x", None, "y", "z", "y", "x"]
NEWCOMER = [(node, 6) for node in range(6)]
CASES = {
    "simple": ("sbm", Data(6, BARBELL)),
    "unknown and isolated": ("irm", Data(7, BARBELL, unknown=[(0, 3), (1, 6), (1, 4)])),
    "relations": ("irm", Data(6, KINDS, directed=True, unknown=[(2, 0), (4, 3), (1, 4)])),
    "attributes": ("irm", Data(7, BARBELL, attribute=COLOURS, unknown=NEWCOMER)),
    "two sides": ("sbm", Data(8, SIDES, n_left=4, unknown=[(0, 6)])),
    "multigraph": ("dcsbm", Data(7, MULTI, counted=True)),
    "directed multigraph": ("dcsbm", Data(6, [*ARCS, (0, 1), (2, 2)], counted=True, directed=True)),
    "two-sided multigraph": ("dcsbm", Data(8, SIDES + SIDES[:4] * 2, counted=True, n_left=4)),
}


def graph_of(data):
    rows = pl.DataFrame(
        data.rows, ["source", "target", "relation"][: len(data.rows[0])], orient="row"
    )
    nodes = pl.DataFrame({"node": range(data.n), "colour": data.attribute or [1] * data.n})
    kind = {"directed": data.directed, "bipartite": data.n_left is not None}
    return lw.Graph(rows, nodes=nodes, unknown=data.unknown or None, **kind)


def paper_b(data):
    pairs = len(data.ends[0]) * len(data.ends[1]) / (1 if data.two_ways else 2)
    return pairs / len(data.rows) if data.counted else 1.0


@functools.cache
def paper_posterior(case):
    method, data = CASES[case]
    return data.posterior(paper_b(data), power=float(method != "sbm"))


@functools.cache
def paper_model(case):
    method, data = CASES[case]
    return lw.fit(graph_of(data), method, prior="paper", chains=1, sweeps=4000, samples=600)


def chain_of(method, data, **changes):
    method, graph = registry.create(method, {"prior": changes.pop("prior")}), graph_of(data)
    plan = method.plan(graph, method.observe(graph))._replace(**changes)
    blocks = (np.arange(data.n) >= graph.n_left).astype(np.int32)
    return Chain(plan, blocks, np.zeros(2, np.int32), np.random.default_rng(0))


def assert_visits_match(chain, step, draws, posterior):
    """The distance is held to a small multiple of what independent draws would show."""
    visits = Counter()
    for _ in range(draws):
        step()
        visits[exact.canonical(chain.part.block.tolist())] += 1 / draws
    assert set(visits) <= set(posterior)
    chances = np.array(list(posterior.values()))
    distance = np.abs(chances - [visits[z] for z in posterior]).sum() / 2
    noise = np.abs(chances - np.random.default_rng(0).multinomial(draws, chances, 20) / draws)
    assert distance < 1.6 * noise.sum(axis=1).mean() / 2


@kernel
def rising(x, steps):
    return log_rising(x, steps)


@given(st.floats(1e-6, 1e6), st.integers(0, 10**6))
def test_log_rising(x, steps):
    assert rising(x, float(steps)) == pytest.approx(gammaln(x + steps) - gammaln(x), 1e-9, 2e-7)


@kernel
def growth(x, steps, more):
    return rising_growth(x, steps, more) if is_roomy(x, steps) else np.nan


@given(st.floats(0, 1e3), st.floats(1e-3, 100), st.integers(0, 1000))
def test_rising_growth(spare, steps, more):
    x = 3 * max(steps, 1.5) - (steps - 1) / 2 + spare + 1e-9
    exact = gammaln(x + more + steps) - gammaln(x + more) - gammaln(x + steps) + gammaln(x)
    assert growth(x, steps, float(more)) == pytest.approx(exact, 1e-7, 2e-7)


@pytest.mark.parametrize("move", ["nodes", "merge and split"])
@pytest.mark.parametrize("case", CASES)
def test_each_move_alone_samples_the_posterior(case, move):
    chain = chain_of(*CASES[case], prior="paper")
    n = len(chain.part.block)
    scratch = np.empty((4, n), np.int32)

    def step():
        if move == "nodes":
            for _ in range(25):
                move_nodes(chain.net, chain.part, 0, n)
        else:
            merge_or_split(chain.net, chain.part, 40, scratch)

    assert_visits_match(chain, step, 2500, paper_posterior(case))


def test_the_comparison_notices_a_slightly_wrong_prior():
    chain = chain_of(*CASES["simple"], prior="paper")
    chain.net = chain.net._replace(concentration=1.5)
    with pytest.raises(AssertionError):
        assert_visits_match(chain, prior_step(chain, lambda: None), 2500, paper_posterior("simple"))


def learned_posterior(case, evidence):
    method, data = CASES[case]
    data = dataclasses.replace(data, by_degree=data.counted)
    every = exact.partitions(data.n, data.n_left)
    prior = (1, 0.5) if method != "irm" else (data.n**0.5 / 2, 1)
    logs = [evidence(data, z) + exact.partition_prior(z, *prior) for z in every]
    return dict(zip(every, exact.normalised(np.array(logs)), strict=True))


def prior_step(chain, update):
    def step():
        for _ in range(2):
            update()
            merge_or_split(chain.net, chain.part, 20, chain._scratch)
            for _ in range(5):
                move_nodes(chain.net, chain.part, 0, len(chain.part.block))

    return step


@pytest.mark.parametrize("case", ["simple", "relations", "directed multigraph"])
def test_nested_prior(case):
    means = np.full(len(CASES[case][1].relations), 0.1)
    chain = chain_of(*CASES[case], prior="nested", most_parents=2, means=means)
    posterior = learned_posterior(
        case, lambda data, z: exact.nested_evidence(data, z, 10, 2, LADDER)
    )
    assert_visits_match(chain, prior_step(chain, chain._update_parents), 2500, posterior)


@pytest.mark.parametrize("case", ["simple", "directed multigraph"])
def test_sparse_prior(case):
    chain = chain_of(*CASES[case], prior="sparse", means=np.array([0.1]))
    posterior = learned_posterior(
        case, lambda data, z: exact.sparse_evidence(data, z, 0.1, HYPER_SPREAD)
    )
    assert_visits_match(chain, prior_step(chain, chain._update_prior), 2000, posterior)


@pytest.mark.parametrize("case", CASES)
def test_scores_and_evidence_of_the_kept_partitions(case):
    data, model = CASES[case][1], paper_model(case)
    kept, b = Counter(map(tuple, model.state["blocks"].tolist())), paper_b(data)
    pairs, relation = data.pairs[::4], data.relations[-1]
    expected = [sum(n * data.score(z, b, *p, relation) for z, n in kept.items()) for p in pairs]
    if data.counted:
        found = model.expected_multiplicities(pairs)
    else:
        found = model.score(pairs, relation=relation or None)
    assert found == pytest.approx(np.array(expected) / kept.total(), rel=1e-6)
    gaps = [data.evidence(z, b) for z in model.state["blocks"][:20]] - model.state["log_evidence"][
        :20
    ]
    assert np.ptp(gaps) < 1e-5


@pytest.mark.parametrize("case", ["simple", "two sides", "directed multigraph"])
def test_a_link_is_scored_as_in_a_fit_without_it(case):
    method, data = CASES[case]
    for *link, score in paper_model(case).suspects().rows()[::4]:
        if data.rows.count(tuple(link)) == 1:
            rest = dataclasses.replace(data, rows=[row for row in data.rows if list(row) != link])
            posterior = rest.posterior(paper_b(data), power=float(method != "sbm"))
            expected = sum(p * rest.score(z, paper_b(data), *link) for z, p in posterior.items())
            assert score == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("case", ["simple", "multigraph", "directed multigraph"])
def test_network_reliability(case):
    data, model = CASES[case][1], paper_model(case)
    kept, b = model.state["blocks"], paper_b(data)

    def log_reliability(rows):
        both = dataclasses.replace(data, rows=data.rows + rows)
        logs = [
            both.node_evidence(z)
            + sum(
                both.cell_evidence(links, 2 * pairs, 1, b)
                for links, pairs in both.cells(z).values()
            )
            - data.evidence(z, b)
            for z in kept
        ]
        loops = sum(u == v for u, v in rows) * (not data.directed)
        return (
            logsumexp(logs)
            - sum(gammaln(n + 1) for n in Counter(rows).values())
            - loops * np.log(2)
        )

    candidate = [*data.rows[2:-1], (0, 4)]
    expected = log_reliability(candidate) - log_reliability(data.rows)
    assert model.network_reliability(candidate) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("prior", ["sparse", "paper"])
def test_dendrograms(prior):
    beta = None if prior == "paper" else (LINKS_PRIOR, GAPS_PRIOR)
    chances, clusters = exact.hierarchy_posterior(6, BARBELL, beta)
    model = lw.fit(BARBELL, "hrg", prior=prior, chains=1, sweeps=60_000, samples=3000)
    pairs = list(itertools.combinations(range(6), 2))
    assert model.score(pairs) == pytest.approx([chances[pair] for pair in pairs], abs=0.025)
    common = sorted((len(nodes), share) for nodes, share in clusters.items() if share > 0.5)
    found = sorted(model.dendrogram().select("size", "support").rows())
    assert np.array(found) == pytest.approx(np.array(common), abs=0.04)
    if beta:
        u, v, score = model.suspects(1).row(0)
        assert (u, v) == (2, 3)
        rest = [link for link in BARBELL if link != (u, v)]
        assert score == pytest.approx(exact.hierarchy_posterior(6, rest, beta)[0][u, v], rel=0.15)
