import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkwise as lw
from linkwise.metrics.overlap import overlapping_nmi
from tests.reference import mixed_membership as reference


def frame(matrix):
    nodes, groups = np.nonzero(matrix)
    return pl.DataFrame({"node": [f"n{node}" for node in nodes], "group": groups})


@given(st.integers(0, 10**6), st.floats(0, 0.5))
def test_equals_the_definition(seed, noise):
    rng = np.random.default_rng(seed)
    truth = rng.random((60, 4)) < 0.2
    truth[np.arange(60), rng.integers(4, size=60)] = True
    found = truth[:, [2, 0, 1]] ^ (rng.random((60, 3)) < noise)
    covers = ([set(np.flatnonzero(column)) for column in m.T] for m in (found, truth))
    expected = pytest.approx(reference.overlapping_nmi(*covers, 60))
    assert overlapping_nmi(found, truth) == expected
    assert overlapping_nmi(frame(found), frame(truth)) == expected
    assert overlapping_nmi(truth[:, ::-1], truth) == 1


def test_small_weights_and_nodes_without_truth_do_not_count():
    truth = [[1, 0], [1, 0], [0, 1], [0, 1], [0, 0]]
    found = [[0.95, 0.05], [1, 0], [0, 1], [0, 1], [0.5, 0.5]]
    assert overlapping_nmi(found, truth) == 1
    assert overlapping_nmi(found, truth, threshold=0.01) < 1


def test_one_group_of_all_nodes_tells_nothing():
    assert overlapping_nmi(np.ones((4, 1)), np.eye(2)[[0, 0, 1, 1]]) == 0
    assert overlapping_nmi(np.ones((4, 1)), np.ones((4, 1))) == 1


@pytest.mark.parametrize(
    ("found", "truth"),
    [(np.eye(3), np.eye(4)), (np.eye(3), np.zeros((3, 2))), (frame(np.eye(3)), np.eye(3))],
)
def test_bad_input_is_refused(found, truth):
    with pytest.raises(lw.InputError):
        overlapping_nmi(found, truth)
