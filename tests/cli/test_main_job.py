"""The main job as a user meets it: a file in, a list or one clear message out."""

import io
import itertools
import os
import subprocess
import sys

import polars as pl
import pytest

import linkwise as lw
from tests.graphs import planted

PATH = "source,target\nanna,ben\nben,carl\ncarl,dora\n"


def csv(links):
    return "source,target\n" + "".join(f"n{u},n{v}\n" for u, v in links)


def table(outcome):
    assert outcome.status == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out))


def test_predict_gives_names_probabilities_and_an_outlook(cli, file):
    outcome = cli("predict", file(csv(planted())), "--top", 12)
    links = table(outcome)
    assert (links.columns, links.height) == (["source", "target", "score"], 12)
    assert links["source"].str.starts_with("n").all()
    assert links["score"].is_between(0, 1).all()
    assert "Expect about" in outcome.err
    assert "10% of the real links are missing" in outcome.err


def test_predict_for_some_nodes_with_exclusions_and_allowed_targets(cli, file):
    graph = file("1 2\n1 3\n1 4\n1 5\n", "star.txt")
    more = "--exclude", file("2 3\n", "no.txt"), "--among", file("id\n3\n4\n", "yes.csv")
    links = table(cli("predict", graph, "-m", "jaccard", "--for", 2, "--for", 5, *more))
    assert links.drop("score").rows() == [(2, 4, 1), (5, 3, 1), (5, 4, 2)]


def test_score_keeps_the_order_of_the_pairs(cli, file):
    asked = file("source,target\nanna,dora\ncarl,anna\n", "pairs.csv")
    scored = table(cli("score", file(PATH), asked, "-m", "jaccard"))
    assert scored.rows() == [("anna", "dora", 0), ("carl", "anna", 0.5)]


def test_one_relation_can_be_asked_about(cli, file):
    links = [(u, v, 7 + u // 14) for u, v in planted(blocks=2, between=0)]
    graph = file("source,target,relation\n" + "".join(f"{u},{v},{r}\n" for u, v, r in links))
    for relation in (7, 8):
        top = table(cli("predict", graph, "-m", "irm", "--of-relation", relation, "--top", 5))
        assert (top["source"] // 14 == relation - 7).all()
    assert "no relation '9'" in cli("predict", graph, "-m", "irm", "--of-relation", 9).err
    assert "needs a graph with times" in cli("predict", graph, "-m", "jaccard", "--at", 3).err


def test_demo_names_characters(cli):
    outcome = cli("demo")
    assert table(outcome).height == 15
    assert "Expect about" in outcome.err


def test_methods_lists_and_describes(cli):
    assert {"auto", "adamic-adar"} < set(table(cli("methods"))["name"])
    assert "half_life=none" in cli("methods", "jaccard").out


def test_three_links_and_a_complete_graph_get_right_answers(cli, file):
    tiny = cli("predict", file(PATH))
    assert table(tiny).row(0)[:2] in [("anna", "carl"), ("ben", "dora")]
    assert "too small" in tiny.err
    complete = cli("predict", file(csv(itertools.combinations(range(15), 2))))
    assert table(complete).is_empty()
    assert "Every pair is linked" in complete.err


@pytest.mark.parametrize(
    ("content", "arguments", "named"),
    [
        (None, [], "absent.csv"),
        ("", [], "edges.csv"),
        ("source,target\n", [], "no "),
        ("source,target\na,b\nc\nd,e\n", [], "line 3"),
        (PATH, ["--for", "karl"], "Did you mean 'carl'"),
        (PATH, ["-m", "jacard"], "Did you mean 'jaccard'"),
        (PATH, ["-m", "jaccard", "-p", "wieghted=true"], "Did you mean 'weighted'"),
        (PATH, ["-p", "missing"], "NAME=VALUE"),
        (PATH, ["--missing", "2"], "below 1"),
        (PATH, ["--threads", "0"], "at least 1"),
        (PATH, ["--tpo", "3"], "--top"),
    ],
)
def test_a_mistake_gets_one_message(cli, file, tmp_path, content, arguments, named):
    path = tmp_path / "absent.csv" if content is None else file(content)
    outcome = cli("predict", path, "--quiet", *arguments)
    assert (outcome.status > 0, outcome.out) == (True, "")
    assert outcome.err.count("Error") == 1
    assert named in outcome.err


def test_help_loads_no_heavy_library():
    probe = (
        "import sys, linkwise; from linkwise.cli.main import run; run(['predict', '--help']); "
        "sys.exit(', '.join({'numpy', 'polars', 'numba', 'rich'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_output_is_the_same_bytes_whatever_the_threads_and_hash_seed(file):
    path = file(csv(planted(blocks=6)))
    outputs = {
        subprocess.run(
            [sys.executable, "-m", "linkwise", "predict", path, "--per-node", "3", "--threads", n],
            env=os.environ | {"PYTHONHASHSEED": n},
            capture_output=True,
            check=True,
        ).stdout
        for n in "12"
    }
    assert len(outputs) == 1


def test_explain_follows_the_relation_and_the_time(cli, file, tmp_path):
    rows = "".join(
        f"{u},{v},{'ab'[u % 2]},{(u + v) % 3}\n" for u in range(12) for v in range(u) if (u - v) % 4
    )
    edges, model = file("source,target,relation,time\n" + rows), tmp_path / "model.lw"
    assert cli("fit", edges, "-m", "drift", "-p", "sweeps=4", "-o", model).status == 0
    said = set()
    for asked in ([], ["--of-relation", "b"], ["--of-relation", "b", "--at", "1"]):
        listed = cli("predict", model, "--for", "2", *asked).out.splitlines()[1].split(",")
        words = cli("explain", model, "2", listed[1], *asked).out
        assert f"scores {float(listed[3]):.4g}, rank 1 of" in words
        said.add(words)
    assert len(said) == 3
    assert "linked already" in cli("explain", model, "2", "1", "--of-relation", "a").out
    assert "linked already" not in cli("explain", model, "2", "1", "--of-relation", "b").out


def test_pair_attributes_come_from_a_file_and_outlive_a_new_fit(cli, file, tmp_path):
    edges, model, table = file(PATH), tmp_path / "model.lw", tmp_path / "met.csv"
    table.write_text("from;weight;to\nanna;1,5;ben\ndora;-2;anna\n")
    given = {"source": ["anna", "dora"], "target": ["ben", "anna"], "weight": [1.5, -2]}
    options = ["-m", "medlfrm", "--pair-attributes", table]
    assert cli("fit", edges, *options, "-o", model).status == 0
    for seed in (0, 1):
        expected = lw.fit(edges, "medlfrm", pair_attributes=given, seed=seed).top()
        found = pl.read_csv(io.StringIO(cli("predict", model, "--seed", str(seed)).out))
        assert found["score"].to_list() == pytest.approx(expected["score"].to_list())
    assert "jaccard takes no --pair" in cli("predict", edges, *options, "-m", "jaccard").err
    table.write_text("source,target,met\nanna,ben,often\n")
    assert "the attribute 'often' is not" in cli("predict", edges, *options).err
