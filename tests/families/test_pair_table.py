import numpy as np
import pandas as pd
import polars as pl
import pytest

import linkwise as lw
from linkwise.families._pair_table import PairTable, given_attributes

LINKS = [("a", "b"), ("b", "c"), ("c", "d")]
COLUMNS = {"x": [*"cab"], "y": [*"adb"], "miles": [30, 5, 0], "border": [True, False, True]}


@pytest.mark.parametrize("form", [dict, pl.DataFrame, pd.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize("directed", [False, True])
def test_pairs_get_their_values_and_others_zeros(form, directed):
    graph = lw.Graph(LINKS, directed=directed)
    table = PairTable(graph, given_attributes(graph, form(COLUMNS)))
    found = table.of(*graph.index.locate_pairs([("c", "a"), ("a", "d"), ("b", "d"), ("a", "c")]))
    assert table.names == ["miles", "border"]
    assert found.tolist() == [[30, 1], [5, 0], [0, 0], [0, 0] if directed else [30, 1]]


def test_named_ends_may_stand_anywhere():
    graph = lw.Graph(LINKS, directed=True)
    state = given_attributes(graph, {"miles": [3], "target": ["a"], "source": ["d"]})
    assert PairTable(graph, state).of(*graph.index.locate_pairs([("d", "a")])).tolist() == [[3]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": ["a"], "y": ["b"]}, "columns of numbers"),
        ({"x": ["a"], "y": ["b"], "kind": ["road"]}, "'kind' is not"),
        ({"x": [*"ab"], "y": [*"bc"], "miles": [1, None]}, "'miles' .* missing"),
        ({"x": [*"ab"], "y": [*"ba"], "miles": [1, 2]}, "twice"),
        ({"x": ["a"], "y": ["z"], "miles": [1]}, "'z'"),
    ],
)
def test_a_bad_table_is_named(table, message):
    with pytest.raises(lw.InputError, match=message):
        given_attributes(lw.Graph(LINKS), table)


def test_a_saved_table_is_checked():
    graph = lw.Graph(LINKS)
    state = given_attributes(graph, COLUMNS) | {"given_pairs": np.array([1, 9])}
    with pytest.raises(lw.InputError, match="do not match"):
        PairTable(graph, state)


def test_a_method_without_pair_attributes_names_one_with_them():
    with pytest.raises(lw.OptionError, match="eigenmodel"):
        lw.fit(LINKS, "jaccard", pair_attributes=COLUMNS)
