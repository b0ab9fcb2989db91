"""The commands evaluate, split and explain, and predict --explain."""

import io
import sys

import networkx as nx
import numpy as np
import polars as pl
import pytest

import linkwise as lw
from tests.graphs import planted, random_rows

SCORER = """
class Near:
    def fit(self, graph):
        return self

    def score(self, pairs):
        return [-abs(a - b) for a, b in pairs]
"""


@pytest.fixture
def edges(file):
    return file("source,target\n" + "".join(f"{u},{v}\n" for u, v in planted()))


def table(outcome):
    assert outcome.status == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out))


def test_evaluate_prints_the_table_and_says_who_won(cli, edges, tmp_path):
    scored = tmp_path / "scored.csv"
    outcome = cli("evaluate", edges, "-m", "random,jaccard", "--repeats", 1, "--scored", scored)
    best = table(outcome).row(0, named=True)
    assert best["method"] == "jaccard"
    assert best["ndcg@10_low"] < best["ndcg@10"] < best["ndcg@10_high"]
    assert "jaccard did best" in outcome.err
    assert lw.metrics.auc(*pl.read_csv(scored)["label", "score"]) == pytest.approx(best["auc"])


def test_a_terminal_gets_a_table_that_fits(cli, edges, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    outcome = cli("evaluate", edges, "--bipartite", "-m", "preferential-attachment,jaccard")
    assert "preferential-attachment" in outcome.out
    assert "precision@n" in outcome.out
    assert "jaccard: not evaluated." in outcome.err


def test_options_searches_and_a_users_class(cli, edges, file):
    mine = f"{file(SCORER, 'mine.py')}:Near"
    rows = table(
        cli("evaluate", edges, "-m", f"jaccard,cosine,{mine}", "-p", "weighted=true",
            "--search", "cosine.exponent=0.5,2", "--repeats", 1)
    )  # fmt: skip
    notes = dict(rows["method", "note"].rows())
    assert notes == {"jaccard": None, "cosine": "chose exponent=0.5", "Near": None}


@pytest.mark.parametrize(
    ("kind", "protocol"),
    [
        ([], ["--seed", 4]),
        (["--directed"], ["--negatives", "all"]),
        (["--bipartite"], ["--negatives", "hard", "--per-link", 6]),
        ([], ["--split", "temporal", "--negatives", "degree-matched"]),
        (["--relation", "kind"], ["--split", "pairs"]),
    ],
)
def test_another_programs_scores_come_back(cli, file, tmp_path, kind, protocol):
    rows = random_rows(40, 200, 0).with_columns(kind=pl.format("k{}", pl.col("time") % 2))
    edges, folder, method = file(rows.write_csv()), tmp_path / "split", "preferential-attachment"
    assert cli("split", edges, "-o", folder, *kind, *protocol).status == 0
    reading = {flag[2:]: True for flag in kind if flag in ("--directed", "--bipartite")}
    train = lw.read(folder / "train.csv", nodes=folder / "nodes.csv", **reading)
    asked = pl.read_csv(folder / "pairs.csv").reverse()
    assert asked.reverse().equals(asked.sort(asked.columns))
    scores = file(
        asked.with_columns(score=lw.fit(train, method).score(asked)).write_csv(), "mine.csv"
    )

    for source in [folder], [edges, *kind, *protocol]:
        result = table(cli("evaluate", *source, "--scores", scores, "-m", method))
        assert set(result["method"]) == {"mine", method}
        assert result["auc", "mrr", "average_precision"].n_unique() == 1
    if "pairs" not in protocol:
        own = ["--test", folder / "test.csv", "--negatives", folder / "negatives.csv"]
        again = table(cli("evaluate", folder / "train.csv", *kind, *own, "-m", method))
        assert again["auc"][0] == result["auc"][0]


def test_scores_of_another_split_are_refused(cli, edges, file, tmp_path):
    cli("split", edges, "-o", tmp_path / "split", "--seed", 1)
    scores = pl.read_csv(tmp_path / "split/pairs.csv").with_columns(score=1).write_csv()
    outcome = cli("evaluate", edges, "--scores", file(scores, "mine.csv"), "-m", "random")
    assert outcome.status == 1
    assert "mine.csv has no score for" in outcome.err


def test_own_test_links_are_laid_out_like_the_graph(cli, file):
    train, test = file("x,a,b\n7,1,2\n7,2,3\n7,3,4\n"), file("x,a,b\n4,1,3\n", "test.csv")
    outcome = cli(
        "evaluate", train, "--source", "a", "--target", "b", "--test", test, "-m", "jaccard"
    )
    assert table(outcome)["auc"][0] == 0.75


def test_no_output_replaces_an_input(cli, edges, tmp_path):
    train = edges.rename(tmp_path / "train.csv")
    before = train.read_text()
    assert "is an input" in cli("split", train, "-o", tmp_path).err
    assert "is an input" in cli("evaluate", train, "--scored", train).err
    cli("split", train, "-o", tmp_path / "split")
    assert "is an input" in cli("evaluate", tmp_path / "split", "-o", train).err
    assert train.read_text() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--split", "temporal"], "needs times"),
        (["--time", "3", "--cut", "0"], "No link comes before the cut"),
        (["--time", "3", "--cut", "2"], "test set is empty"),
        (["-m", "jacard"], "Did you mean 'jaccard'"),
        (["-m", "absent.py:Mine"], "no file absent.py"),
        (["-m", "jaccard", "-p", "beta=1"], "option 'beta'"),
        (["-m", "jaccard", "--bipartite"], "No method could be evaluated. jaccard:"),
        (["--report", "report.txt"], "must end in .html"),
    ],
)
def test_one_clear_message(cli, file, arguments, words):
    outcome = cli(
        "evaluate", file("source,target,x\na,b,1\nb,c,1\nc,d,1\nb,a,2\n"), "-q", *arguments
    )
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert words in outcome.err


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<?xml"), ("a.png", b"\x89PNG")])
def test_explain_tells_and_draws(cli, file, tmp_path, name, start):
    edges = file("source,target\n$x^$,\x1b[31mb\n\x1b[31mb,c\nc,d\n")
    outcome = cli("explain", edges, "$x^$", "c", "-m", "jaccard", "-o", tmp_path / name)
    assert "jaccard scores 0.5, rank 1 of the 2 possible new links of $x^$" in outcome.out
    assert "1 common neighbour (\\x1b[31mb)" in outcome.out
    assert (tmp_path / name).read_bytes().startswith(start)


def test_predict_marks_its_links_in_the_network(cli, file, tmp_path):
    path = tmp_path / "out.graphml"
    cli("predict", file("source,target\na,b\nb,c\n"), "-m", "jaccard", "--explain", "-o", path)
    assert nx.read_graphml(path).edges["a", "c"]["reason"] == "1 common neighbour (b)"


def test_predict_gives_reasons_for_either_side(cli, file):
    edges = file("source,target\n1,1\n1,2\n2,1\n")
    for side in ("left", "right"):
        options = ["--bipartite", "--side", side, "-m", "preferential-attachment", "--explain"]
        assert table(cli("predict", edges, *options))["reason"].to_list() == ["1 path of 3 steps"]


def test_pair_attributes_reach_the_methods_that_take_them(cli, file):
    rng = np.random.default_rng(0)
    rows = [(u, v, rng.random()) for u in range(30) for v in range(u)]
    table = pl.DataFrame(rows, ["source", "target", "near"], orient="row")
    links = table.filter(pl.col("near") > 0.8).select("source", "target")
    links = links.with_columns(time=rng.random(links.height) + (links["source"] == 29).to_numpy())
    edges, near = file(links.write_csv()), file(table.write_csv(), "near.csv")
    asked = "evaluate", edges, "--split", "temporal", "--pair-attributes"

    found = pl.read_csv(io.StringIO(cli(*asked, near, "-m", "eigenmodel,jaccard").out))
    assert found["method"][0] == "eigenmodel"
    assert found["auc"][0] > 0.9
    assert "No method here takes" in cli(*asked, near, "-m", "jaccard").err
    assert "give the hidden links away" in cli(*asked, edges, "-m", "eigenmodel").err

    result = lw.evaluate(edges, "eigenmodel", repeats=1, pair_attributes=table)
    whole = lw.fit(edges, "eigenmodel", pair_attributes=table)
    assert result.fit().top(5).equals(whole.top(5))
