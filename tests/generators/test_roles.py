import numpy as np
import pytest

import linkwise as lw
from linkwise.generators.roles import mmsb_graph, power_law_graph


@pytest.mark.parametrize("directed", [False, True])
def test_pairs_link_with_the_chance_of_the_model(directed):
    blocks = [[0.9, 0.1], [0.4 if directed else 0.1, 0.3]]
    drawn = mmsb_graph(400, blocks=blocks, overlap=0.3, directed=directed)
    theta = drawn.theta.toarray()
    others = ~np.eye(400, dtype=bool)
    chances = (theta @ blocks @ theta.T).round(9)[others]
    links = drawn.graph.adjacency("out").to_scipy().toarray()[others]
    for chance in np.unique(chances):
        assert links[chances == chance].mean() == pytest.approx(chance, abs=0.02)


@pytest.mark.parametrize("generator", [mmsb_graph, power_law_graph])
def test_degree_overlap_and_mixing_are_as_asked(generator):
    drawn = generator(4000, 8, degree=16, overlap=0.2, seed=1)
    assert 2 * drawn.graph.n_edges / 4000 == pytest.approx(16, rel=0.03)
    assert drawn.memberships().height == pytest.approx(4800, abs=100)
    pure = generator(4000, 8, overlap=0, mixing=0.2)
    role, links = pure.theta.indices, pure.graph.links
    assert (role[links.source] != role[links.target]).mean() == pytest.approx(0.2, abs=0.04)
    assert generator(4000, 8, overlap=0, mixing=0.2).graph.to_frame().equals(pure.graph.to_frame())


def test_degrees_have_the_power_law_tail():
    degree = power_law_graph(30_000, 3, degree=12, exponent=2.8).graph.adjacency().degree
    assert 1 + 1 / np.log(degree[degree >= 30] / 29.5).mean() == pytest.approx(2.8, abs=0.2)


@pytest.mark.parametrize(
    "options",
    [{"roles": 200}, {"roles": 50}, {"overlap": 2}, {"degree": -1}, {"blocks": [[1, 0], [1, 1]]}],
)
def test_impossible_settings_are_refused(options):
    with pytest.raises(lw.OptionError):
        mmsb_graph(100, **options)
