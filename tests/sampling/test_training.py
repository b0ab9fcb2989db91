import numpy as np
import pytest

import linkwise as lw
from linkwise.families.learned._features import NAMES, Features, affinities_of
from linkwise.sampling.training import FOLDS, fold_count, training_set
from tests.graphs import AWKWARD, open_pairs, pairs

KINDS = ["weighted and timed", "directed", "bipartite"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_link_is_hidden_once_and_never_describes_itself(kind):
    graph, hidden = AWKWARD[kind](), []
    assert fold_count(graph) == FOLDS
    for fold in range(FOLDS):
        made = training_set(graph, fold, seed=0)
        assert not made.graph.adjacency("out").contains(made.sources, made.targets).any()
        assert (graph.adjacency("out").contains(made.sources, made.targets) == made.labels).all()
        hidden += zip(made.sources[made.labels], made.targets[made.labels], strict=True)
    assert sorted(hidden) == list(zip(graph.links.source, graph.links.target, strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_non_links_are_drawn_at_the_stated_rate(kind):
    graph = AWKWARD[kind]()
    made = training_set(graph, 0, seed=0, negatives=20_000)
    u, v = graph.index.locate_pairs(open_pairs(graph))
    u, v = (u, v) if graph.directed else (u[u < v], v[u < v])
    expected = affinities_of(Features(made.graph, 1000, 32, 0).of(u, v)) @ made.scale
    counts = np.zeros((graph.n_nodes, graph.n_nodes))
    np.add.at(counts, (made.sources[~made.labels], made.targets[~made.labels]), 1)
    assert counts[u, v].sum() == counts.sum()
    assert np.abs((counts[u, v] - expected) / np.sqrt(expected)).max() < 4.5


def test_a_hidden_link_of_a_cycle_is_four_steps_long():
    made = training_set(lw.Graph(pairs("0-1 1-2 2-3 3-4 4-0")), 0, seed=0)
    rows = Features(made.graph, 1000, 32, 0).of(made.sources[:1], made.targets[:1])
    assert made.labels[0]
    assert rows[0, NAMES.index("distance at most")] == 4
