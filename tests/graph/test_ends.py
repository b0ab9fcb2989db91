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


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("x,y,Valid From,Valid To\na,b,2024-01-13,2024-02-13\n", "'Valid From', which holds dates"),
        ("From,To,x,y\n13.01.2024,14.01.2024,a,b\n", "'From', which holds dates"),
        ("created,x,y\n2024-01-13 10:00:00,a,b\n", "'created', which holds dates"),
        ("id,x,y\n1,7,8\n2,7,9\n4,8,9\n", "or 'x' and 'y', which follow what may be row numbers"),
    ],
)
def test_dates_and_row_numbers_do_not_become_nodes_unasked(file, text, doubt):
    path = file(text)
    frames = [pl.read_csv(path, try_parse_dates=typed) for typed in (False, True)]
    for make, data in ((lw.read, path), *((lw.Graph, frame) for frame in frames)):
        with pytest.raises(lw.InputError, match=doubt):
            make(data)
        assert make(data, source="x", target="y").n_edges == text.count("\n") - 1


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("year,x,y\n2020,4,8\n2021,8,9\n", [4, 8, 9]),
        ("id,parent,kind\n1,2,leaf\n2,3,stem\n", [1, 2, 3]),
        ("from,to,note\n50-78-2,58-08-2,x\n", ["50-78-2", "58-08-2"]),
        ("source,target,score\nAl,2024-01-13,1\n", ["2024-01-13", "Al"]),
        ("who,day\nAl,2024-01-13\n", ["2024-01-13", "Al"]),
        ("SUID,INTERACTION,SHARED NAME\n7,pp,a (pp) b\n", ["a", "b"]),
    ],
)
def test_ends_that_are_plain_need_no_word(file, text, labels):
    assert lw.read(file(text), header=True).labels == labels
