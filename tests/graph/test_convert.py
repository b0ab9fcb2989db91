import datetime as dt
import subprocess
import sys

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import linkwise as lw
from tests.graphs import AWKWARD
from tests.io.contents import attributes, links, rows

DAY = dt.datetime(2024, 1, 13)
COLUMNS = {"Date": [DAY, DAY], "to": ["b", "c"], "from": ["a", "b"], "weight": [1.5, 2]}


@pytest.mark.parametrize(
    "data",
    [
        COLUMNS,
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS).cast({"to": pl.Categorical}),
        pl.DataFrame(COLUMNS).to_dicts(),
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
        pd.DataFrame(COLUMNS, index=[5, 3]),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(COLUMNS).astype({"to": "category", "from": object, "Date": "M8[s]"}),
        pd.DataFrame(COLUMNS | {"Date": ["13 Jan 2024"] * 2}),
        pd.DataFrame(COLUMNS | {"Date": pd.to_datetime(["2024-01-13T01:00+01:00"] * 2)}),
    ],
    ids=lambda data: type(data).__name__,
)
def test_any_frame(data):
    graph = lw.Graph(data, directed=True)
    assert rows(graph) == [("a", "b", 1.5, DAY.date()), ("b", "c", 2, DAY.date())]


@pytest.mark.parametrize("dtype", ["Int64", "str", "category", object])
def test_a_missing_label_in_pandas_is_an_error(dtype):
    with pytest.raises(lw.InputError, match="Row 2 has a missing label"):
        lw.Graph(pd.DataFrame({"u": [1, None], "v": [2, 3]}).astype(dtype))


def test_a_pandas_index_may_hold_the_labels():
    nodes = pd.DataFrame({"label": [1, 0], "size": pd.array([None, 2])}, index=["z", "a"])
    graph = lw.Graph([("a", "b")], nodes=nodes)
    assert attributes(graph) == {"label": [0, None, 1], "size": [2, None, None]}
    matrix = nx.to_pandas_adjacency(nx.path_graph("cab"))
    assert links(lw.Graph(matrix)) == links(lw.Graph(matrix[["a", "b", "c"]])) == "a-b a-c"


@pytest.mark.parametrize("cls", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_there_and_back(cls):
    given = cls([(1, (2, 3), {"weight": 2}), (1, (2, 3), {"weight": 5}), ("c", 1), ("c", "c")])
    given.add_node("z", age=4)
    graph = lw.Graph(given)
    assert (graph.directed, graph.labels) == (given.is_directed(), [1, "c", "z", (2, 3)])
    back = graph.to_networkx(multigraph=given.is_multigraph())
    assert (type(back), back.number_of_edges()) == (cls, given.number_of_edges())
    assert dict(back.nodes(data=True)) == dict(given.nodes(data=True))
    expected = nx.to_numpy_array(given, graph.labels)
    np.testing.assert_array_equal(nx.to_numpy_array(graph.to_networkx(), graph.labels), expected)
    np.testing.assert_array_equal(graph.to_scipy().toarray(), expected)


def test_networkx_sides_and_other_weights():
    graph = lw.Graph(nx.davis_southern_women_graph(), bipartite=True)
    assert (graph.n_left, graph.n_nodes, graph.n_edges) == (18, 32, 89)
    assert graph.to_scipy(biadjacency=True).shape == (18, 14)
    assert rows(lw.Graph(graph.to_networkx(), bipartite=True)) == rows(graph)
    assert ("right", 1) in lw.Graph([(1, 1)], bipartite=True).to_networkx()
    given = nx.Graph([("a", "b", {"calls": 3})])
    assert rows(lw.Graph(given, weight="calls", directed=True)) == [("a", "b", 3), ("b", "a", 3)]


def test_igraph():
    given = igraph.Graph(3, [(1, 0)], directed=True, edge_attrs={"weight": [2]})
    assert (lw.Graph(given).labels, rows(lw.Graph(given))) == ([0, 1, 2], [(1, 0, 2)])
    given.vs["name"], given.vs["type"] = ["z", "y", "x"], [False, True, True]
    assert attributes(lw.Graph(given)) == {"type": [True, True, False]}
    assert links(lw.Graph(given, bipartite=True)) == "z-y"


@pytest.mark.parametrize("form", [sparse.coo_array, sparse.csc_matrix, sparse.lil_array, np.array])
def test_matrices(form):
    matrix = np.zeros((5, 5))
    matrix[0, 1] = matrix[3, 2] = 2
    graph = lw.Graph(form(matrix))
    assert (graph.n_nodes, links(graph)) == (5, "0>1 3>2")
    np.testing.assert_array_equal(graph.to_scipy().toarray(), matrix)
    assert rows(lw.Graph(form(matrix + matrix.T))) == [(0, 1, 2), (2, 3, 2)]
    assert links(lw.Graph(form(matrix + matrix.T), directed=True)) == "0>1 1>0 2>3 3>2"
    assert lw.Graph(form(matrix[:4]), bipartite=True).n_nodes == 9


def test_edge_index():
    class Tensor:
        ndim = 2

        def __array__(self, dtype=None, copy=None):
            return np.array([[0, 1, 1, 3], [1, 0, 3, 1]])

    assert links(lw.Graph(Tensor())) == "0-1 1-3"
    assert lw.Graph(np.asarray(Tensor()), features=np.eye(5)).labels == [0, 1, 2, 3, 4]
    assert links(lw.Graph(np.array([[0, 1], [2, 3]]))) == "0-1 2-3"


@pytest.mark.parametrize("case", AWKWARD)
def test_a_graphs_frame_gives_its_records_again(case):
    graph = AWKWARD[case]()
    again = lw.Graph(graph.to_frame(), directed=graph.directed, bipartite=graph.bipartite)
    assert rows(again) == rows(graph)


def test_optional_libraries_stay_unloaded(file):
    code = f"""
import sys, numpy, linkwise as lw
lw.Graph([(1, 2)]), lw.Graph(numpy.eye(5)).to_scipy(), lw.read({str(file("a,b"))!r})
print(*{{"networkx", "igraph", "pandas", "pyarrow", "fastexcel"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


TRIANGLE = {"a": list("xyz"), "b": list("yzx")}


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"id": [1, 2, 3]} | TRIANGLE),
        pd.DataFrame(TRIANGLE, index=[7, 2, 5]).reset_index(),
        pl.DataFrame(TRIANGLE).with_row_index(),
        pd.DataFrame(TRIANGLE).assign(n=1).groupby(["a", "b"]).sum(),
        [(a, "knows", b) for a, b in zip(*TRIANGLE.values(), strict=True)],
        nx.cycle_graph("xyz").edges,
    ],
    ids=["id", "reset_index", "with_row_index", "groupby", "triples", "networkx"],
)
def test_the_ends_of_an_object_are_found_as_in_a_file(data):
    graph = lw.Graph(data)
    assert (graph.labels, graph.n_edges) == (list("xyz"), 3)


def test_doubtful_columns_of_a_frame_are_not_guessed_in_silence(capsys):
    with pytest.raises(lw.InputError, match="'wave' and 'a', or 'a' and 'b'"):
        lw.Graph(pd.DataFrame({"wave": [2001, 2001, 2003]} | TRIANGLE))
    lw.Graph([("a", "b", 2.0), ("b", "c", 3.0)])
    assert "column 3 is not used" in capsys.readouterr().err


def test_networkx_edges_keep_their_data():
    network = nx.karate_club_graph()
    assert rows(lw.Graph(network.edges(data=True))) == rows(lw.Graph(network))


@pytest.mark.parametrize("left", [[1, 1, 2, 3], list("aabc")], ids=["numbers", "text"])
def test_a_crosstab_is_a_matrix(left):
    right = [1, 2, 2, 9]
    table = pd.crosstab(pd.Series(left), pd.Series(right))
    assert rows(lw.Graph(table, bipartite=True)) == list(zip(left, right, strict=True))
    with pytest.raises(lw.InputError, match="bipartite=True"):
        lw.Graph(table)


def test_a_header_alone_may_name_a_frames_matrix():
    frame = pd.DataFrame(nx.to_numpy_array(nx.path_graph(4)), columns=list("abcd"))
    assert rows(lw.Graph(frame)) == [("a", "b"), ("b", "c"), ("c", "d")]


def test_columns_of_two_types_do_not_split_a_node():
    with pytest.raises(lw.InputError, match="the number 2, and another the text '2'"):
        lw.Graph(pd.DataFrame({"source": [1, 2], "target": ["2", "x"]}))
    with pytest.raises(lw.InputError, match="one type"):
        lw.Graph([(1, 2)], nodes=pl.DataFrame({"id": ["1", "2"], "age": [5, 6]}))


def test_the_labels_of_a_node_frame_are_found_by_the_links(capsys):
    people = pd.DataFrame({"id": [7, 8, 9], "team": list("ppq"), "who": list("zyx")})
    graph = lw.Graph(pl.DataFrame(TRIANGLE), nodes=people)
    assert graph.attributes.to_dict(as_series=False) == {"id": [9, 8, 7], "team": list("qpp")}
    by_row = lw.Graph([(0, 1), (1, 2)], nodes=pd.DataFrame({"age": [30, 40, 50]}))
    assert (by_row.labels, by_row.attributes["age"].to_list()) == ([0, 1, 2], [30, 40, 50])
    assert not capsys.readouterr().err
    lw.Graph([("a", "b")], nodes=people)
    assert "in none of the links" in capsys.readouterr().err


def test_an_attribute_of_new_nodes_is_not_taken_for_their_labels(file):
    ring = pd.DataFrame({"source": range(50), "target": [*range(1, 50), 0]})
    new = pd.DataFrame({"id": [100, 101], "age": [30, 40]})
    paths = file(ring.to_csv(index=False)), file(new.to_csv(index=False), "nodes.csv")
    for graph in (lw.Graph(ring, nodes=new), lw.read(paths[0], nodes=paths[1])):
        assert graph.attributes["age"].to_list() == [None] * 50 + [30, 40]
    keyed = pd.DataFrame({"id": range(900, 950), "gene": range(50)})
    assert lw.Graph(ring, nodes=keyed).attributes.columns == ["id"]


def test_the_first_of_plain_rows_may_be_a_header():
    rows = [["to", "from", "weight"], ["b", "a", "2"], ["c", "b", "3"]]
    graph = lw.Graph(iter(rows), header=True, directed=True)
    assert graph.to_frame().rows() == [("a", "b", 2), ("b", "c", 3)]
    assert lw.Graph(graph.to_frame(), header=True).n_edges == 2
