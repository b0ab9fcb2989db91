import networkx as nx
import polars as pl
import pytest

import linkwise as lw

NUMBERED = [(user, film) for user in range(6) for film in range(6) if user != film]


@pytest.mark.parametrize("names", ["user,item", "userId,movieId", "Drug ID,Target ID"])
def test_two_numbered_kinds_of_node_do_not_merge_unasked(names, file, capsys):
    frame = pl.DataFrame(NUMBERED, names.split(","), orient="row")
    path = file(frame.write_csv())
    for build, data in ((lw.Graph, frame), (lw.read, path)):
        with pytest.raises(lw.InputError, match="If they are, add --bipartite"):
            build(data)
        assert build(data, bipartite=True).n_nodes == 12
        assert not capsys.readouterr().err
        assert build(data, directed=False).n_nodes == 6
    assert "add --bipartite" in capsys.readouterr().err


@pytest.mark.parametrize("names", ["user,friend", "gene,protein", "user,target", "user1,user2"])
def test_one_kind_of_node_needs_no_word(names, capsys):
    assert lw.Graph(pl.DataFrame(NUMBERED, names.split(","), orient="row")).n_nodes == 6
    assert not capsys.readouterr().err


def test_a_note_says_when_the_sides_look_wrong(capsys):
    women = nx.davis_southern_women_graph()
    lw.Graph(women)
    assert "marked with two sides" in capsys.readouterr().err
    lw.Graph(women.edges)
    assert "No node is both" in capsys.readouterr().err
    lw.Graph(nx.les_miserables_graph().edges, bipartite=True)
    assert "is on both sides" in capsys.readouterr().err


def test_a_node_of_the_other_side_is_named_as_such():
    model = lw.fit(lw.Graph([("ann", "tea"), ("bo", "jam")], bipartite=True), "l3")
    with pytest.raises(lw.UnknownNodeError, match="It is on the right"):
        model.recommend(1, ["tea"])


@pytest.mark.parametrize("bipartite", [False, True])
def test_an_export_of_orders_is_not_read_as_links_from_orders_to_dates(file, bipartite):
    path = file("Order ID,Order Date,Customer,Product\n7,2024-01-13,Al,tea\n8,2024-01-14,Bo,jam\n")
    for make, data in ((lw.read, path), (lw.Graph, pl.read_csv(path))):
        with pytest.raises(lw.InputError, match="or 'Customer' and 'Product'"):
            make(data, bipartite=bipartite)
    dated = pl.read_csv(path).drop("Order ID")
    assert lw.Graph(dated, bipartite=bipartite).labels == ["Al", "Bo", "jam", "tea"]


def test_ends_that_share_names_are_not_doubted_for_a_third_column(file):
    assert lw.read(file("author,coauthor,paper\na,b,p\nb,c,q\n")).labels == ["a", "b", "c"]
