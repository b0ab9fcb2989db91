import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import calibration
from sklearn import metrics as sk

import linkwise as lw
from linkwise import metrics
from linkwise.metrics import Standing, Tally
from linkwise.metrics.uncertainty import estimate
from tests.reference import list_metrics as reference


def lists(longest, levels=4):
    rows = st.lists(st.tuples(st.booleans(), st.integers(0, levels)), min_size=2, max_size=longest)
    mixed = rows.filter(lambda rows: len({label for label, _ in rows}) == 2)
    return mixed.map(lambda rows: tuple(map(np.array, zip(*rows, strict=True))))


def standing(labels, scores):
    return Standing.of(scores[labels], scores[~labels])


@given(lists(200) | lists(200, levels=1000), st.integers(1, 30))
def test_agrees_with_scikit_learn(case, k):
    labels, scores = case
    assert metrics.auc(*case) == pytest.approx(sk.roc_auc_score(*case))
    assert metrics.average_precision(*case) == pytest.approx(sk.average_precision_score(*case))
    assert standing(*case).ndcg(k)[0] == pytest.approx(sk.ndcg_score([labels], [scores], k=k))
    found, passed = standing(*case).steps()
    x, y, _ = sk.roc_curve(*case, drop_intermediate=False)
    corners = set(zip(x.round(9), y.round(9), strict=True))
    x, y = passed / passed[-1], found / found[-1]
    assert set(zip(x.round(9), y.round(9), strict=True)) <= corners
    assert np.trapezoid(y, x) == pytest.approx(sk.roc_auc_score(*case))


@given(lists(7, levels=2), st.integers(1, 8))
def test_is_the_mean_over_every_order_of_the_ties(case, k):
    labels, scores = case
    ours, others = standing(*case), list(scores[~labels])
    assert ours.recall(k).sum() == pytest.approx(reference.found(*case, k))
    assert metrics.precision_at(*case, k) == pytest.approx(reference.found(*case, k) / k)
    assert ours.ndcg(k)[0] == pytest.approx(reference.ndcg(*case, k))
    for score, hit, rank in zip(ours.scores, ours.hits(k), ours.reciprocal_rank(), strict=True):
        assert hit == pytest.approx(reference.found([1] + [0] * len(others), [score, *others], k))
        assert rank == pytest.approx(1 / reference.middle_rank(score, others))


@given(st.lists(lists(12), min_size=1, max_size=5), st.randoms())
def test_lists_in_one_standing_do_not_touch_each_other(cases, random):
    labels, scores = map(np.concatenate, zip(*cases, strict=True))
    number = np.repeat(3 * np.arange(len(cases)), [len(case[0]) for case in cases])
    others = random.sample(list(np.flatnonzero(~labels)), int((~labels).sum()))
    together = Standing.of(
        scores[labels], np.r_[scores[others], 9], (number[labels], np.r_[number[others], 1])
    )
    for measure in (Standing.auc, Standing.precision, lambda s: s.ndcg(3), lambda s: s.recall(3)):
        apart = np.concatenate([measure(standing(*case)) for case in cases])
        assert measure(together) == pytest.approx(apart)


def test_counts_add_up_over_chunks():
    rng = np.random.default_rng(0)
    positives, negatives = rng.integers(0, 9, 20) / 2, rng.integers(-2, 11, 500) / 2
    tally = Tally(positives)
    above, tied, _ = tally.totals(sum(map(tally.count, np.array_split(negatives, 7))))
    assert above.tolist() == (negatives > positives[:, None]).sum(axis=1).tolist()
    assert tied.tolist() == (negatives == positives[:, None]).sum(axis=1).tolist()


def test_one_link_tied_with_three_non_links_in_any_order():
    for labels in map(np.array, set(itertools.permutations([True, False, False, False]))):
        tied = standing(labels, np.ones(4))
        assert metrics.auc(labels, np.ones(4)) == 0.5
        assert (tied.reciprocal_rank().item(), tied.hits(1).item()) == (0.4, 0.25)


def test_calibration_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    said = rng.integers(0, 21, 2000) / 20
    labels = rng.random(2000) < said**2
    observed, predicted = calibration.calibration_curve(labels, said, n_bins=10)
    ours = metrics.calibration_curve(labels, said)
    assert ours.predicted == pytest.approx(predicted)
    assert ours.observed == pytest.approx(observed)
    expected = np.average(np.abs(observed - predicted), weights=ours.pairs)
    assert metrics.calibration_error(labels, said) == pytest.approx(expected)


def test_estimates_agree_with_scipy_and_widen_with_overlap():
    values = np.random.default_rng(0).normal(0.3, 1, 12)
    test, ours = stats.ttest_1samp(values, 0), estimate(values)
    assert ours[1:] == pytest.approx((*test.confidence_interval(), test.pvalue))
    wider = estimate(values, overlap=0.25)
    assert wider.high - wider.low == pytest.approx(2 * (ours.high - ours.low))
    assert estimate(np.zeros(3)).p_value == 1
    assert estimate(np.ones(1)) == (1, None, None, None)


@pytest.mark.parametrize(
    ("labels", "scores", "words"),
    [
        ([1, 0], [1], "one score per label"),
        ([1, 2], [1, 1], "1 for a link"),
        ([1, 0], [1, np.nan], "number 2"),
        ([0, 0], [1, 2], "no link"),
        ([1, 1], [1, 2], "needs a non-link"),
    ],
)
def test_bad_input(labels, scores, words):
    with pytest.raises(lw.InputError, match=words):
        metrics.auc(labels, scores)


def test_pulls_are_what_leaving_one_out_undoes():
    rng = np.random.default_rng(0)
    links, others = rng.integers(2, 9, 12).astype(float), rng.integers(7, size=20).astype(float)
    standing = Standing.of(links, others)

    def undone(metric):
        whole = metric(standing).sum()
        fewer = [Standing.of(np.delete(links, i), others) for i in range(12)]
        fewer += [Standing.of(links, np.delete(others, i)) for i in range(20)]
        return np.array([whole - metric(each).sum() for each in fewer])

    assert np.concatenate(standing.precision_pulls(others)) == pytest.approx(
        undone(Standing.precision)
    )
    pulls, exact = standing.auc_pulls(others)[1], undone(Standing.auc)[12:]
    assert pulls - pulls.mean() == pytest.approx(exact * 19 / 20)
