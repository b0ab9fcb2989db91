"""A model that a parent has used goes on serving in its forked children."""

import itertools

import numpy as np
import polars as pl
import pytest

import linkwise as lw
from tests.forks import in_a_fork
from tests.graphs import planted, random_rows


@pytest.mark.parametrize("label", [int, "n{}".format, lambda x: x + 0.5, lambda x: (x, "a")])
def test_every_way_of_asking_works_with_every_kind_of_label(label):
    ends = random_rows(3000, 20_000, 0).select("source", "target").rows()
    model = lw.fit([(label(u), label(v)) for u, v in ends], "adamic-adar")
    nodes = model.graph.labels
    pairs = list(itertools.pairwise(nodes[:1500]))
    pl.DataFrame({"a": np.arange(10**5)}).sort("a", descending=True)  # starts Polars' threads

    def ask():
        with pytest.raises(lw.UnknownNodeError):
            model.recommend(3, [label(10**6)])
        return [
            model.recommend(3, nodes[:1], exclude=pairs[:5]).rows(),
            model.recommend(3, nodes[::2], among=nodes[:1200], exclude=pairs).rows(),
            model.recommend(2).rows(),
            model.top(20).rows(),
            model.score(pairs).tolist(),
            model.score(pairs[:2]).tolist(),
        ]

    expected = ask()
    assert in_a_fork(ask) == expected


@pytest.mark.parametrize("used", [False, True])
def test_a_loaded_default_model_serves_in_a_fork(tmp_path, used):
    fitted = lw.fit([(f"n{u}", f"n{v}") for u, v in planted()])
    fitted.save(tmp_path / "model.lw")
    model = lw.load(tmp_path / "model.lw")

    def ask(model=model):
        return (
            model.recommend(5, ["n3"]).rows(),
            model.top(9).rows(),
            model.score([("n1", "n2")])[0],
        )

    expected = ask(model if used else fitted)
    assert in_a_fork(ask) == expected
