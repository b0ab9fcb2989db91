"""Files of nodes and pairs, which are read beside a graph."""

import datetime as dt

import numpy as np
import pytest

import linkwise as lw
from linkwise.io.reading import read_nodes, read_pairs
from tests.io.contents import attributes

CITIES = lw.Graph([("New York", "Oslo"), ("Oslo", "San Jose"), ("Lee, Bo", "Oslo"), ("id", "7")])


def test_attributes_get_their_types(file):
    nodes = "Zip;Label;ID;size;born;on\n007;A;a;1,5;13.01.2020;TRUE\n;B;b;NA;;false\n9;Z;z;2;;\n"
    graph = lw.read(file("a,b\nb,c\n"), nodes=file(nodes, "nodes.csv"))
    assert graph.labels == ["a", "b", "c", "z"]
    assert attributes(graph) == {
        "Zip": ["007", None, None, "9"],
        "Label": ["A", "B", None, "Z"],
        "size": [1.5, None, None, 2],
        "born": [dt.datetime(2020, 1, 13), None, None, None],
        "on": [True, False, None, None],
    }


@pytest.mark.parametrize(
    ("nodes", "labels"),
    [
        ("1\n2\n9\n", [1, 2, 9]),
        ("id\n9\n", [1, 2, 9]),
        ("node,age\n1,30\n2,40\nTotal,70\n", [1, 2]),
        ("id,name\nx,1\ny,2\n", [1, 2]),
        ("1\nnine and more\n", ["1", "2", "nine and more"]),
        ("id,age\n1,30\n1,30\n", [1, 2]),
    ],
)
def test_node_file_and_links_share_one_type_of_label(file, nodes, labels):
    assert lw.read(file("1,2\n"), nodes=file(nodes, "nodes.csv")).labels == labels


def test_node_listed_twice_names_its_line(file):
    with pytest.raises(lw.InputError, match=r"nodes.csv, line 3, 'a,2'.*twice"):
        lw.read(file("a,b\n"), nodes=file("id,age\na,1\na,2\n", "nodes.csv"))


def test_node_file_adds_to_a_graph_file(file):
    graph = file('graph [ node [ id 1 kind "x" ] node [ id 2 ] ]', "g.gml")
    graph = lw.read(graph, nodes=file("id,age\n2,5\n3,6\n", "nodes.csv"))
    assert attributes(graph) == {"kind": ["x", None, None], "age": [None, 5, 6]}


def test_sides_in_a_node_file(file):
    nodes = file("id,side,age\n1,left,5\n1,right,6\n2,right,7\n", "nodes.csv")
    graph = lw.read(file("1,1\n"), bipartite=True, nodes=nodes)
    assert (graph.labels, attributes(graph)) == ([1, 1, 2], {"age": [5, 6, 7]})


def test_read_takes_what_graph_takes(file):
    graph = lw.read(
        file("a,b\nb,c\n"),
        nodes=["z", "c", "b", "a"],
        features=np.arange(4).reshape(4, 1),
        unknown=file("a,c\n", "unknown.csv"),
        non_links=[("z", "a")],
    )
    assert graph.features.ravel().tolist() == [3, 2, 1, 0]
    assert (graph.unknown.target.tolist(), graph.non_links.target.tolist()) == ([2], [3])


@pytest.mark.parametrize("name", ["among.txt", "among.csv"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("New York\nSan Jose\n", ["New York", "San Jose"]),
        ("New York", ["New York"]),
        ("Lee, Bo\nOslo\n", ["Lee, Bo", "Oslo"]),
        ('"Lee, Bo"\r\n\r\n Oslo \r\n', ["Lee, Bo", "Oslo"]),
        ("city name\nSan Jose\n", ["San Jose"]),
        ("id\nOslo\n", ["id", "Oslo"]),
        ("size,city\n5,Oslo\n6,New York\n", ["Oslo", "New York"]),
        ("Oslo 5\n7 6\n", ["Oslo", "7"]),
    ],
)
def test_lists_of_nodes(file, name, text, expected):
    assert read_nodes(file(text, name), CITIES, "left").to_list() == expected


@pytest.mark.parametrize("name", ["pairs.txt", "pairs.csv"])
@pytest.mark.parametrize("header", ["", "source,target\n", "here,there\n", "Wanted\n\nu,v\n"])
def test_the_graph_tells_a_header_from_a_pair(file, name, header):
    path = file(f"{header}New York,San Jose\nOslo,7\n", name)
    assert read_pairs(path, CITIES).rows() == [("New York", "San Jose"), ("Oslo", "7")]


@pytest.mark.parametrize(
    ("text", "line"), [("Oslo,7\nOsloo,7\n", 2), ("Osloo,7\nOslo,id\n", 1), ("Osloo,Rome\n", 1)]
)
def test_unknown_label_names_its_line_and_the_closest(file, text, line):
    with pytest.raises(lw.UnknownNodeError, match=f"line {line}.*'Osloo'.*Did you mean 'Oslo'"):
        read_pairs(file(text), CITIES)


def test_pairs_take_the_graphs_type(file):
    graph = lw.Graph([(1, (2, 3)), ((2, 3), "e\u0301")])
    path = file("score;to;from\n0,5;(2, 3);1\n2;é;1\n")
    assert read_pairs(path, graph).rows() == [(1, (2, 3)), (1, "e\u0301")]
    assert read_pairs(file("source,target\n"), graph).height == 0


def test_a_list_along_a_line_loses_no_node(file):
    names = read_nodes(file("Oslo, San Jose, New York\n"), CITIES, "left")
    assert names.to_list() == ["Oslo", "San Jose", "New York"]
    with pytest.raises(lw.UnknownNodeError, match="Rome"):
        read_nodes(file("Oslo, San Jose, Rome\n"), CITIES, "left")
    with pytest.raises(lw.InputError, match="one a line"):
        read_nodes(file("Oslo,San Jose\nNew York,Oslo\n"), CITIES, "left")


def test_a_list_of_both_sides_names_only_the_nodes_of_the_side_in_question(file):
    graph = lw.Graph([(1, 1), (2, 1), (2, 2)], bipartite=True)
    path = file("node,group,side\n1,1,left\n2,1,right\n", "groups.csv")
    assert read_nodes(path, graph, "left").to_list() == [1]
    assert read_nodes(path, graph, "right").to_list() == [2]


def test_lists_for_the_right_side_are_read_back(file, tmp_path):
    graph = lw.Graph([("al", "tea"), ("bo", "tea"), ("bo", "jam")], bipartite=True)
    lw.fit(graph, "l3").stream(1, side="right").write(tmp_path / "lists.csv")
    assert read_pairs(tmp_path / "lists.csv", graph).rows() == [("al", "jam")]
    with pytest.raises(lw.UnknownNodeError, match=r"line 3.*It is on the right"):
        read_pairs(file("source,target\nal,jam\ntea,bo\n"), graph)
    numbered = lw.Graph([(1, 1), (2, 5)], bipartite=True)
    with pytest.raises(lw.UnknownNodeError, match="no node '5' on the left"):
        read_pairs(file("5,1\n"), numbered)


def test_a_folder_of_results_is_read_back_and_never_replaced_as_an_input(cli, file, tmp_path):
    edges, folder = file("a,b\nb,c\nc,d\n"), f"{tmp_path}/lists/"
    predict = ("predict", edges, "-m", "jaccard", "-k", 1)
    assert cli(*predict, "-o", folder).status == 0
    assert read_pairs(folder, lw.read(edges)).rows() == list(zip("abcd", "cdab", strict=True))
    assert cli(*predict, "--exclude", folder).out == "source,target,rank,score\n"
    assert "would be lost" in cli(*predict, "--exclude", folder, "-o", folder).err
    file("not Parquet", "lists/part-000001.parquet")
    assert "not one whole table" in cli(*predict, "--exclude", folder).err
