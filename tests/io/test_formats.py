import csv
import datetime as dt
import os
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import linkwise as lw
from tests.io.contents import attributes, links, rows

VERTICES = '*Vertices 3\n1 "a"\n2 "b b" 0.1 0.2 ic Red\n3 c\n'
MTX = "%%MatrixMarket matrix coordinate "
GRAPHML = """<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
<key id="c" for="node" attr.name="colour" attr.type="string"><default>grey</default></key>
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>
<graph edgedefault="undirected">
<edge source="n0" target="n1" directed="true"><data key="w">0.5</data></edge>
<node id="n0"><data key="c">7</data><data key="g"><y:NodeLabel>A &amp; B</y:NodeLabel></data></node>
<node id="n1"><data key="g"><y:NodeLabel>C</y:NodeLabel></data>
  <graph><node id="n1::n0"><data key="g"><y:NodeLabel>D</y:NodeLabel></data></node></graph></node>
<edge source="n1" target="n1::n0"/>
</graph></graphml>"""
GEXF = """<gexf xmlns="{}"><graph defaultedgetype="directed" mode="dynamic">
<attributes class="node"><attribute id="0" title="age" type="integer"><default>1</default>
</attribute></attributes>
<attributes class="edge"><attribute id="0" title="strength" type="float"/></attributes>
<nodes><node id="0.0" label="a"><attvalues><attvalue {}="0" value="30"/></attvalues></node>
<node id="1.0" label="b"/><node id="2.0" label="z"/></nodes>
<edges><edge source="0.0" target="1.0" type="mutual"><attvalues><attvalue for="0" value="4"/>
</attvalues><spells><spell start="2009-03-01"/><spell start="2010-01-01"/></spells></edge></edges>
</graph></gexf>"""
SAMPLES = {
    "g.net": VERTICES
    + '*Arcs :1 "likes"\n1 2 2.5 [3-4]\n*Edgeslist :2\n2 3 1\n*Matrix :3\n0 1 0\n0 0 0\n1 0 0\n',
    "g.gml": 'graph [ directed 1\nnode [ id 1 label "a" ]\nnode [ id 2 x 3 ]\n'
    "edge [ source 1 target 2 ] ]",
    "g.graphml": GRAPHML,
    "g.gexf": GEXF.format("http://gexf.net/1.3", "for"),
    "g.mtx": MTX + "real symmetric\n3 3 2\n2 1 1.5\n3 2 2\n",
    "array.mtx": "%%MatrixMarket matrix array real general\n2 2\n0\n1\n2\n0\n",
    "g.sif": "a pp b c\nz\n",
    "out.g": "% asym positive\n% 2 3 3\n1 2 1 10\n2 3 2 11\n",
    "g.csv": 'Title\nsource,target,weight,date\na,"b, c",1.5,2024-01-13\nb,a,2,13 Jan 2024\n',
    "m.csv": ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n",
}


def published():
    folder = Path(os.environ.get("LINKWISE_DATA", "")) / "formats"
    if "LINKWISE_DATA" not in os.environ:
        return []
    with (folder / "expected.tsv").open() as table:
        return [(folder / row["file"], row) for row in csv.DictReader(table, delimiter="\t")]


@pytest.mark.parametrize(("path", "expected"), published())
def test_files_as_their_publishers_saved_them(path, expected):
    graph = lw.read(path)
    assert (graph.n_nodes, graph.n_edges) == (int(expected["nodes"]), int(expected["links"]))
    assert graph.directed == (expected["directed"] == "yes")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n", "1>2 2>3 3>2"),
        ("*Vertices 3\n*Edgeslist\n1 2 3\n2\n", "1-2 1-3"),
        ("*vertices 3\n*arcslist\n1 2 -3\n", "1>2 1>3"),
        (VERTICES + "*Arcs\n*Edges\n1 2 c Blue\n3 2 2\n", "a-b b b b-c"),
        (VERTICES + '*Edges\na "b b"\n', "a-b b"),
        (VERTICES + "*Matrix\n0 1 0\n0 0 2\n0 0 0\n", "a>b b b b>c"),
        (VERTICES + "*Matrix\n0 1 0\n1 0 0\n0 0 0\n", "a-b b"),
        ('*Vertices 3 1\n1 "x"\n2 "x"\n3 "y"\n*Edges\n1 2\n3 1\n', "x-x x-y"),
        ("*Vertices 3 1\n*Matrix\n0 1\n", "1-3"),
        ('*Vertices 2\n1 "same"\n2 "same"\n*Edges\n1 2\n', "1-2"),
        (
            'graph [ node [ id 1 label "Åre" ] node [ id 2 label "A&M &#38;c" ] '
            "edge [ source 1 target 2 ] ]",
            "A&M &c-Åre",
        ),
        (
            "# c\ngraph\n[ node [ id 1 ] node [ id 2 ] edge [ source 2 target 1 directed 1 ] ]",
            "2>1",
        ),
        (MTX + "pattern symmetric\n3 3 2\n2 1\n3 2", "1-2 2-3"),
        (MTX[1:] + "integer general\n% note\n\n3 3 2\n1 2 0.5\n2 3 0\n", "1>2"),
        (MTX + "real general\n2 3 2\n1 1 1\n2 3 1\n", "1-1 2-3"),
        ("%%MatrixMarket matrix array real general\n2 2\n0\n1\n0\n0\n", "2>1"),
        ("% asym unweighted\n1 2\n2 1 \n", "1>2 2>1"),
        ("% bip posweighted\n% 2 1 2\n1 1\t5\n1 2\n", "1-1 1-2"),
    ],
)
def test_formats_are_known_by_their_content(file, text, expected):
    assert links(lw.read(file(text, "download"))) == expected


def test_pajek_project(file):
    text = "*Partition kind\n*Vertices 3\n1\n1\n2\n*Network one\n" + VERTICES
    text += '*Arcs :1 "likes"\n1 2 2.5 [3-4]\n*Arcs\n2: 1 3 1 [5]\n'
    text += "*Network two\n*Vertices 2\n*Edges\n1 2\n"
    path = file(text + "*Vector size\n*Vertices 3\n0.5\n1\n2\n", "g.paj")
    graph = lw.read(path)
    assert rows(graph) == [("a", "b b", 2.5, 3, "likes"), ("a", "c", 1, 5, "2")]
    assert attributes(graph) == {"kind": ["1", "1", "2"], "size": [0.5, 1, 2]}
    assert links(lw.read(path, sheet="two")) == "1-2"


def test_gml_counts_a_repeat_and_takes_value_as_weight(file):
    text = "graph [ node [ id 1 graphics [ x 1 ] ] node [ id 2 ] node [ id 3 ]"
    graph = lw.read(file(text + " edge [ source 1 target 2 value 3 ] edge [ source 1 target 2 ] ]"))
    assert (graph.n_nodes, graph.n_edges, graph.n_repeats) == (3, 1, 1)
    assert (graph.links.weight.tolist(), graph.attributes) == ([4], None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_graphml_with_defaults_nesting_and_mixed_directions(file, encoding):
    graph = lw.read(file(GRAPHML.encode(encoding), "g.xml"))
    assert rows(graph) == [("A & B", "C", 0.5), ("C", "D", 2), ("D", "C", 2)]
    assert attributes(graph) == {"colour": ["7", "grey", "grey"]}


@pytest.mark.parametrize(
    ("namespace", "key"),
    [
        ("http://www.gephi.org/gexf", "id"),
        ("http://www.gexf.net/1.1draft", "for"),
        ("http://www.gexf.net/1.2draft", "for"),
        ("http://gexf.net/1.3", "for"),
    ],
)
def test_gexf_of_every_version(file, namespace, key):
    graph, day = lw.read(file(GEXF.format(namespace, key), "g.gexf")), dt.date(2009, 3, 1)
    assert rows(graph) == [("a", "b", 4, day), ("b", "a", 4, day)]
    assert (graph.labels, attributes(graph)) == (["a", "b", "z"], {"age": [30, 1, 1]})


def test_sif_and_konect(file):
    graph = lw.read(file("a b\tpp\tc\td\n\nz\n", "g.sif"))
    assert (rows(graph), graph.n_nodes) == ([("a b", "c", "pp"), ("a b", "d", "pp")], 4)
    assert links(lw.read(file("1 pd 2  3\n", "g.sif"))) == "1-2 1-3"
    assert rows(lw.read(file(SAMPLES["out.g"]))) == [(1, 2, 1, 10), (2, 3, 2, 11)]
    assert rows(lw.read(file(SAMPLES["out.g"]), weight=False, directed=False))[0] == (1, 2, 10)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.net", "*Vertices 2\n*Edges\n1 2\n0 1\n", "line 4, '0 1': .*from 1 to 2"),
        ("g.net", "*Vertices 2\n0 a\n1 b\n", "line 2, '0 a'"),
        ("g.net", "*Vertices 2\n*Edges\n1\n", "line 3, '1': expected two"),
        ("g.net", "*Vertices 2\n*Edges\n1 2 1,5x\n", "line 3.*weight"),
        ("g.net", "*Vertices 2\n*Matrix\n0 1\n1\n", "line 4.*row of 2"),
        ("g.net", "*Vertices 3 1\n*Edges\n2 3\n", "line 3.*same side"),
        ("g.mtx", MTX + "pattern general\n%\n2 2 2\n1 2\n0 1\n", "line 5, '0 1'.*from 1"),
        ("g.mtx", MTX + "pattern general\n2 2 9\n1 2\n", "line 2.*cut short"),
        ("g.mtx", "1 2\n", "line 1.*MatrixMarket"),
        ("g.gml", "graph [\nnode [ id 1 ]\nedge [ source 1 target 2 ] ]", "line 3.*id '2'"),
        ("g.gml", "graph [\nnode [ id 1 ]\nnode [ id 1 ] ]", "line 3.*two nodes"),
        ("g.gml", "graph [\nnode [ id 1 ]\nnode [ id", "line 3"),
        ("g.graphml", GRAPHML[:-12], "line 11.*well-formed"),
        ("g.graphml", GRAPHML.replace("0.5", "much"), "line 6.*'much'"),
        ("g.gexf", "<html/>", "expected <gexf>"),
        ("g.sif", "a pp b\nc d\n", "line 2, 'c d'"),
    ],
)
def test_a_fault_names_its_line(file, name, text, message):
    with pytest.raises(lw.InputError, match=f"{name}.*{message}"):
        lw.read(file(text, name))


@st.composite
def networks(draw):
    names = st.text("abé#&<' ,", max_size=4).map(lambda name: f"x{name}y")
    nodes = draw(st.lists(names, min_size=1, max_size=6, unique=True))
    graph = draw(st.sampled_from([nx.Graph, nx.DiGraph]))()
    graph.add_nodes_from((node, {"age": at}) for at, node in enumerate(nodes))
    node, weight = st.sampled_from(nodes), st.sampled_from([0.25, 2.0, -1e-7])
    graph.add_weighted_edges_from(draw(st.lists(st.tuples(node, node, weight), min_size=1)))
    return graph


@pytest.mark.parametrize("kind", ["gml", "graphml", "gexf", "pajek"])
@given(graph=networks())
def test_what_networkx_writes_reads_back(tmp_path_factory, kind, graph):
    path, expected = tmp_path_factory.getbasetemp() / f"written.{kind}", lw.Graph(graph)
    if kind == "pajek":  # It has no place for attributes.
        for _, data in graph.nodes(data=True):
            data.clear()
    getattr(nx, f"write_{kind}")(graph, path)
    found = lw.read(path)
    assert (found.labels, rows(found)) == (expected.labels, rows(expected))
    assert (found.directed, attributes(found)) == (graph.is_directed(), attributes(lw.Graph(graph)))


@given(st.integers(0, 999), st.booleans())
def test_what_scipy_writes_reads_back(tmp_path_factory, seed, symmetric):
    matrix = sparse.random_array((6, 6), density=0.3, rng=np.random.default_rng(seed))
    matrix = matrix + matrix.T if symmetric else matrix
    scipy.io.mmwrite(path := tmp_path_factory.getbasetemp() / "written.mtx", matrix)
    np.testing.assert_allclose(lw.read(path).to_scipy().toarray(), matrix.toarray())


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=40)
@given(st.data())
def test_a_damaged_file_gives_a_graph_or_a_message(tmp_path_factory, name, data):
    text = SAMPLES[name]
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.text('0 9-\n"[]<>*%#,x', max_size=3))
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(text[:start] + patch + text[start + data.draw(st.integers(0, 40)) :])
    try:
        outcome = lw.read(path).describe()
    except lw.InputError as error:
        outcome = str(error)
    assert name in outcome or "node" in outcome
