import csv
import json
import zipfile

import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkwise as lw
from linkwise.io.reading import read_pairs
from linkwise.io.writing import check_destination, replacing, write
from tests.io.contents import rows

RUNS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "-x", "'=1"]
HARMLESS = ["@alice", "-5", "+1.5", "'quoted", "007", "NA", "# one", "<r>x</r>", 'a,"b"\nc', "-"]
FRAME = pl.DataFrame({"source": RUNS + HARMLESS, "target": "hub", "score": 0.1 + 0.2})


def test_csv_guards_only_what_a_spreadsheet_would_run(tmp_path):
    write(FRAME, path := tmp_path / "out.csv")
    with path.open(newline="") as text:
        cells = [row[0] for row in csv.reader(text)]
    assert cells[1:] == [f"'{label}" for label in RUNS] + HARMLESS


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet", "XLSX"])
def test_results_read_back(tmp_path, ending):
    write(FRAME, path := tmp_path / f"out.{ending}")
    graph = lw.read(path, directed=True, weight="score")
    assert [row[:2] for row in rows(graph)] == sorted(FRAME[:, :2].rows())
    assert graph.links.weight == pytest.approx(0.3)


@given(
    st.lists(st.text("a1'=-+@#%/ ,\"|", min_size=1).filter(lambda s: s == s.strip()), min_size=1)
)
def test_any_label_survives_csv(tmp_path_factory, labels):
    frame = pl.DataFrame({"source": labels, "target": "hub"})
    write(frame, path := tmp_path_factory.getbasetemp() / "labels.csv")
    assert rows(lw.read(path, directed=True)) == sorted(frame.rows())


def test_json_is_a_list_of_rows(tmp_path):
    write(FRAME, path := tmp_path / "out.json")
    assert json.loads(path.read_text()) == FRAME.to_dicts()


def test_workbook_labels_are_strings(tmp_path):
    frame = pl.DataFrame({"source": [2**60 + 1], "target": ["=1+1"], "score": [0.5]})
    write(frame, path := tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml").decode()
    assert "<f>" not in sheet
    assert all(part in sheet for part in (f"<t>{2**60 + 1}</t>", "<t>=1+1</t>", "<v>0.5</v>"))
    with pytest.raises(lw.InputError, match="1,048,575 rows"):
        write(pl.select(source=pl.int_range(2**20)), path)


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_object_labels_come_back_through_a_file(tmp_path, ending):
    model = lw.fit([((0, 1), "a"), ("a", 5), (5, 2.5)], "jaccard")
    write(model.top(), path := tmp_path / f"out.{ending}")
    assert read_pairs(path, model.graph).rows() == model.top()[:, :2].rows()
    with pytest.raises(lw.InputError, match="written alike"):
        write(lw.Graph([(1, "a"), ("1", "a")], directed=True).to_frame(), path)


def test_graphml_marks_the_predicted_links(tmp_path):
    edges = pl.DataFrame({"from": ["<a>", "b&", "b&"], "to": ["b&", 'c"\x1b', "<a>"], "weight": 2})
    graph = lw.Graph(edges, nodes=pl.DataFrame({"id": ["z", "<a>"], "age": [None, 4]}))
    write(lw.fit(graph, "jaccard").recommend(), path := tmp_path / "out.graphml", graph)
    found = nx.read_graphml(path)
    assert dict(found.nodes(data="age")) == {"<a>": 4, "b&": None, 'c"\\x1b': None, "z": None}
    assert list(found.edges(data=True)) == [
        ("<a>", "b&", {"predicted": False, "weight": 4}),
        ("<a>", 'c"\\x1b', {"predicted": True, "rank": 1, "score": 1}),
        ("b&", 'c"\\x1b', {"predicted": False, "weight": 2}),
    ]


def test_graphml_keeps_sides_apart(tmp_path):
    graph = lw.Graph([(1, 1), (1, 2), (3, 1)], bipartite=True)
    links = lw.fit(graph, "random").top(side="right")
    write(links, path := tmp_path / "out.graphml", graph, "right")
    marked = [{a, b} for a, b, new in nx.read_graphml(path).edges(data="predicted") if new]
    assert marked == [{"left:3", "right:2"}]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_write_leaves_the_old_file(file, failure):
    path = file("old")

    def fail():
        with replacing(path) as draft:
            draft.write_text("half")
            raise failure

    with pytest.raises(failure):
        fail()
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_replacing_keeps_permissions_and_links(file):
    path = file("old")
    path.chmod(0o600)
    (link := path.with_name("link.csv")).symlink_to(path)
    write(FRAME, link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert "hub" in path.read_text()
    with pytest.raises(lw.InputError, match="is an input"):
        check_destination(link, [str(path)])


def test_a_report_or_vectors_never_replace_a_table(file):
    path = file(text := "a,b\nb,c\nc,d\nd,a\n")
    graph = lw.read(path, header=False)
    with pytest.raises(lw.OptionError, match=r"must end in \.html"):
        lw.evaluate(graph, "jaccard", test=[("a", "c")]).to_html(path)
    with pytest.raises(lw.OptionError, match=r"must end in \.emb"):
        lw.write_word2vec(graph, graph.to_scipy().toarray(), path)
    assert path.read_text() == text
