import itertools

import numpy as np
import pytest
from scipy import special

import linkwise as lw
from linkwise.generators import geometric_graph
from tests.reference.proximity import matrix

PAIRS = list(itertools.product(range(150), repeat=2))


@pytest.mark.parametrize("space", ["torus", "ball"])
@pytest.mark.parametrize("radius", [0.2, np.linspace(0.05, 0.3, 150)], ids=["equal", "distinct"])
def test_a_node_points_to_those_whose_radius_holds_it(space, radius):
    made = geometric_graph(150, radius, dimension=3, space=space)
    distances = made.distances(PAIRS).reshape(150, 150)
    assert made.graph.directed == bool(np.ndim(radius))
    assert (matrix(made.graph) == (distances <= radius) & (distances > 0)).all()


def test_the_degree_is_the_mean_degree_and_the_ball_has_volume_one():
    assert geometric_graph(4000, degree=12).graph.n_edges == pytest.approx(24_000, rel=0.02)
    lengths = np.linalg.norm(geometric_graph(4000, 0.01, space="ball").positions, axis=1)
    assert np.quantile(np.pi * lengths**2, [0.25, 0.5, 1]) == pytest.approx(
        [0.25, 0.5, 1], abs=0.02
    )


def test_logistic_links_follow_their_chances():
    made = geometric_graph(150, 0.2, sharpness=15)
    distances, linked = made.distances(PAIRS), matrix(made.graph).ravel()
    for low in (0, 0.1, 0.2, 0.3):
        band = (distances > low) & (distances <= low + 0.1)
        chances = special.expit(15 * (0.2 - distances[band]))
        assert linked[band].mean() == pytest.approx(
            chances.mean(), abs=4 * (2 * band.sum()) ** -0.5
        )


@pytest.mark.parametrize(
    "arguments",
    [{}, {"radius": 0}, {"radius": [0.1, 0.2]}, {"degree": 3, "sharpness": -1}, {"radius": 0.5}],
)
def test_bad_requests_are_refused(arguments):
    with pytest.raises(lw.LinkwiseError):
        geometric_graph(100_000, **arguments)
