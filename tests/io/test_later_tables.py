"""Tables of pairs that name their columns as the graph's own table did."""

import datetime as dt

import polars as pl
import pytest

import linkwise as lw

RATINGS = "film,viewer,seen on\n1,1,2024-01-01\n1,2,2024-01-02\n2,2,2024-01-03\n3,3,2024-01-04\n"


@pytest.fixture
def model(file, tmp_path):
    graph = lw.read(file(RATINGS), bipartite=True, time="seen on")
    lw.fit(graph, "l3").save(tmp_path / "model.lw")
    return lw.load(tmp_path / "model.lw")


def test_columns_are_found_by_name_wherever_they_stand(model, file):
    right, swapped = model.score([(2, 1), (1, 2)])
    assert right != swapped
    path = file("row,Viewer,Film\n3,1,2\n", "pairs.csv")
    for pairs in (path, pl.read_csv(path), [{"viewer": 1, "film": 2}]):
        assert model.score(pairs).tolist() == [right]
        assert model.top(exclude=pairs).is_empty()
        assert lw.evaluate(model.graph, "l3", test=pairs).table["auc"][0] == 1
    assert model.score(model.top()).tolist() == [right]


def test_an_update_reads_its_frame_like_the_first_table(model):
    for film in (8, 9):
        model.update(pl.DataFrame({"seen on": ["2024-05-01"], "viewer": [1], "film": [film]}))
        assert model.graph.to_frame().row(-1) == (film, 1, dt.date(2024, 5, 1))
    model.update(remove=pl.DataFrame({"viewer": [1], "film": [9]}))
    assert model.graph.n_edges == 5


def test_an_update_that_was_read_the_other_way_round_is_refused(model, file):
    with pytest.raises(lw.InputError, match="from 'film' to 'viewer'"):
        model.update(lw.read(file("viewer,film\n1,9\n", "more.csv"), bipartite=True))


def test_results_keep_their_meaning_when_a_table_was_read_backwards(file):
    path = file("source,target\na,b\nb,c\n")
    model = lw.fit(lw.read(path, directed=True, source="target", target="source"), "katz")
    assert model.score(model.top()).tolist() == model.top()["score"].to_list() != [0]


def test_test_links_need_not_have_the_graphs_columns(cli, file):
    edges, test = file("n,x,y\n1,a,b\n2,b,c\n3,c,d\n"), file("source,target\na,c\n", "test.csv")
    outcome = cli("evaluate", edges, "--source", "x", "--target", "y", "--test", test, "-m", "l3")
    assert "1 test link given" in outcome.err


def test_a_node_table_is_of_the_side_whose_column_it_names(file):
    edges, nodes = file(RATINGS), file("Viewer,town\n1,Oslo\n2,Rome\n4,Bern\n", "viewers.csv")
    for table in (nodes, pl.read_csv(nodes)):
        graph = lw.read(edges, bipartite=True, nodes=table)
        assert graph.labels == [1, 2, 3, 1, 2, 3, 4]
        assert graph.attributes.to_dict(as_series=False) == {
            "town": [None, None, None, "Oslo", "Rome", None, "Bern"]
        }
