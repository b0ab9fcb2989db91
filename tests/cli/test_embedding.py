import io

import numpy as np
import polars as pl
import pytest

import linkwise as lw

EDGES = "source,target\nNew York,Oslo\nOslo,$x$\n$x$,New York\nOslo,<b>\n"


def test_a_table_and_word2vec_text_hold_the_models_vectors(cli, file, tmp_path):
    edges, saved = file(EDGES), tmp_path / "out.emb"
    model = lw.fit(edges, "deepwalk", dim=4)
    table = pl.read_csv(io.StringIO(cli("embed", edges, "-p", "dim=4").out))
    assert table["node"].to_list() == model.graph.labels
    assert (table.drop("node").to_numpy().astype(np.float32) == model.embedding()).all()

    assert "underscores" in cli("embed", edges, "-p", "dim=4", "-o", saved).err
    assert cli("embed", edges, "-p", "dim=4", "--word2vec").out == saved.read_text()
    sizes, *rows = (line.split(" ") for line in saved.read_text().splitlines())
    assert sizes == ["4", "4"]
    assert [row[0] for row in rows] == ["$x$", "<b>", "New_York", "Oslo"]
    assert (np.float32([row[1:] for row in rows]) == model.embedding()).all()


def test_labels_that_would_be_one_word_lose_nothing(cli, file):
    kept = file("before", "out.emb")
    outcome = cli("embed", file("source,target\na b,a_b\n"), "-o", kept)
    assert outcome.status
    assert "'a b' and 'a_b'" in outcome.err
    assert kept.read_text() == "before"


def test_the_sides_of_a_bipartite_graph_stay_apart(cli, file):
    edges = file("source,target\n1,1\n1,2\n2,1\n")
    table = pl.read_csv(io.StringIO(cli("embed", edges, "--bipartite").out))
    assert table[:, :2].rows() == [(1, "left"), (2, "left"), (1, "right"), (2, "right")]
    lines = cli("embed", edges, "--bipartite", "--word2vec").out.splitlines()
    assert [line.split()[0] for line in lines[1:]] == ["left:1", "left:2", "right:1", "right:2"]


@pytest.mark.parametrize("dim", [1, 3])
def test_a_plot_keeps_labels_as_text(cli, file, tmp_path, dim):
    nodes, plot = file("node,kind\nOslo,$y$\n<b>,_z\n", "nodes.csv"), tmp_path / "plot.svg"
    more = "--nodes", nodes, "--color", "kind", "-m", "latent-distance", "-p", f"dim={dim}"
    assert not cli("embed", file(EDGES), "--plot", plot, *more).status
    assert all(text in plot.read_text() for text in ("Oslo", "$y$", "_z", "unknown"))
    assert "<b>" not in plot.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "jaccard"], "no vectors"),
        (["--color", "kind"], "--plot"),
        (["--plot", "plot.svg", "--color", "kind"], "no attribute 'kind'"),
        (["--plot", "plot.doc"], ".svg"),
        (["--word2vec", "-o", "out.csv"], ".emb"),
    ],
)
def test_slips_are_named(cli, file, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    outcome = cli("embed", file(EDGES), *arguments)
    assert outcome.status
    assert message in outcome.err
