import io

import polars as pl
import pytest

from tests.graphs import planted


@pytest.fixture
def edges(file):
    return file("source,target\n" + "".join(f"<${u}$>,<${v}$>\n" for u, v in planted()))


def test_groups(cli, edges):
    status, out, err = cli("groups", edges, "--likeliest")
    frame = pl.read_csv(io.StringIO(out))
    assert (status, frame.columns, frame.height) == (0, ["node", "group", "weight"], 42)
    assert frame["group"].value_counts()["count"].to_list() == [14] * 3
    assert "settled" in err
    assert "3 groups" in err


@pytest.mark.parametrize("how", [(), ("-m", "hrg"), ("--bipartite",)])
def test_plots_keep_labels_as_text(cli, edges, tmp_path, how):
    path = tmp_path / "groups.svg"
    assert cli("groups", edges, "--plot", path, "-p", "sweeps=16", *how).status == 0
    assert "&lt;$7$&gt;" in path.read_text()


def test_mistakes(cli, edges, tmp_path):
    assert "finds no groups" in cli("groups", edges, "-m", "jaccard").err
    status, _, err = cli("groups", edges, "--plot", tmp_path / "groups.csv")
    assert status
    assert ".svg" in err
    assert "Read" not in err


@pytest.mark.parametrize("command", ["groups", "embed", "distance"])
def test_a_model_without_such_a_result_stands_in_for_its_graph(cli, edges, tmp_path, command):
    model, pairs = tmp_path / "model.lw", [edges] * (command == "distance")
    cli("fit", edges, "-m", "jaccard", "-o", model)
    status, out, err = cli(command, model, *pairs)
    assert (status, out) == (0, cli(command, edges, *pairs).out)
    assert "jaccard has no such result" in err
