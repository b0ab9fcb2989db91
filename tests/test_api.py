"""The calls as a newcomer first tries them."""

import datetime as dt

import pandas as pd
import pytest

import linkwise as lw
from linkwise.graph.times import moment

PATH = [("a", "b"), ("b", "c"), ("c", "d")]


def test_a_path_stands_in_for_a_graph_and_for_pairs(file):
    model, pairs = lw.Jaccard().fit(file("a,b\nb,c\nc,d\n")), file("a,c\n", "pairs.csv")
    assert model.score(pairs).tolist() == [0.5]
    assert model.top(exclude=str(pairs)).rows() == [("b", "d", 0.5)]


def test_a_class_stands_in_for_a_method():
    assert lw.fit(PATH, lw.Katz, beta=0.1).method == lw.Katz(beta=0.1)


def test_pandas_frames_name_nodes_and_are_written(tmp_path):
    links = lw.fit(PATH, "jaccard").recommend(1, pd.DataFrame({"name": ["b"]}))
    lw.write(links.to_pandas(), path := tmp_path / "links.csv")
    assert path.read_text() == "source,target,rank,score\nb,d,1,0.5\n"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lw.fit(PATH, "jaccard", directed=True), "'directed' describes the graph"),
        (lambda: lw.evaluate(PATH, bipartite=True), "'bipartite' describes the graph"),
        (lambda: lw.read(pd.DataFrame(PATH)), "DataFrame to linkwise.Graph"),
        (lambda: lw.fit(PATH, "jaccard").recommend("a"), "Write nodes='a'"),
        (lambda: lw.write(lw.methods(), "links.graphml"), "Pass the graph"),
    ],
)
def test_a_slip_gets_its_cure(call, message):
    with pytest.raises(lw.LinkwiseError, match=message):
        call()


@pytest.mark.parametrize("time", [2025, "2025", "2025-01", "1 Jan 2025", dt.date(2025, 1, 1)])
def test_beside_dates_a_year_is_a_date(time):
    graph = lw.Graph({"source": ["a"], "target": ["b"], "time": [dt.date(2024, 5, 1)]})
    assert moment(graph, time, "time") == dt.datetime(2025, 1, 1, tzinfo=dt.UTC).timestamp()
