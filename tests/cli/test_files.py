"""``info``, ``fit`` and ``score``, and what every command does with its input and output."""

import csv
import io
import subprocess
import sys

import pytest

import linkwise as lw

EDGES = "From;To;Weight;note\na;b;1,5;\nb;a;2;\nb;c;1;\nc;d;1;\n\nx;y;4;\nz;z;1;\n"


def facts(outcome):
    return dict(csv.reader(io.StringIO(outcome.out)))


def test_info(cli, file):
    assert facts(cli("info", file(EDGES), "--nodes", file("id,age\nq,4\n", "nodes.csv"))) == {
        "fact": "value",
        "format": "table separated by semicolons",
        "encoding": "utf-8",
        "header": "yes",
        "columns": "source = From, target = To, weight = Weight",
        "unused columns": "note",
        "skipped": "1 empty row",
        "directed": "no",
        "bipartite": "no",
        "nodes": "8",
        "links": "4",
        "repeats": "1",
        "loops": "1",
        "isolated nodes": "2",
        "components": "4",
        "largest component": "4",
        "weights": "from 1 to 4",
        "attributes": "age",
    }


def test_a_model_stands_in_for_its_graph(cli, file, tmp_path, monkeypatch):
    edges, model, pairs = file(EDGES), tmp_path / "model.lw", file("a,c\nd,b\n", "pairs.csv")
    method = ("-m", "adamic-adar", "-p", "weighted=true")
    assert cli("fit", edges, *method, "-o", model).status == 0
    expected = cli("predict", edges, *method).out, cli("score", edges, pairs, *method).out
    monkeypatch.setattr(lw.AdamicAdar, "fit", None)
    assert (cli("predict", model).out, cli("score", model, pairs).out) == expected
    assert cli("predict", model, "-m", "adamic-adar", "--seed", "0").out == expected[0]
    assert facts(cli("info", model))["method"].startswith("AdamicAdar(")
    assert "Drop 'directed'" in cli("predict", model, "--directed").err


def test_other_options_fit_the_saved_graph_anew(cli, file, tmp_path):
    edges, model, weighted = file(EDGES), tmp_path / "model", ("-p", "weighted=true")
    cli("fit", edges, "-m", "adamic-adar", *weighted, "-o", model)
    assert cli("predict", model, "-m", "jaccard").out == cli("predict", edges, "-m", "jaccard").out
    changed = cli("predict", model, "-p", "exponent=2")
    assert "anew" in changed.err
    assert (
        changed.out == cli("predict", edges, "-m", "adamic-adar", *weighted, "-p", "exponent=2").out
    )


@pytest.mark.parametrize(
    ("output", "message"),
    [("out.txt", "must end in .csv"), ("no/out.csv", "no folder"), ("edges.csv", "is an input")],
)
def test_a_bad_destination_is_refused_before_reading(cli, file, output, message):
    edges = file("not even a table")
    outcome = cli("predict", edges, "-o", edges.parent / output)
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert message in outcome.err


def test_control_characters_never_reach_a_terminal(cli, file, monkeypatch):
    edges = file("source,target\n\x1b[2Ja,b\nb,[bold]c\x9b\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = cli("predict", edges, "-m", "jaccard").out
    assert r"\x1b[2Ja" in shown
    assert r"[bold]c\x9b" in shown
    for arguments in (["--for", "\x1b[2J"], ["\x1b[2J"]):
        assert "\x1b" not in cli("predict", edges, "-m", "jaccard", *arguments).err


def test_a_closed_pipe_is_quiet(file):
    command = [sys.executable, "-m", "linkwise", "info", "-q", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        process.stdout.close()
        process.stdin.write(EDGES.encode())
        process.stdin.close()
        assert process.stderr.read() == b""


def test_two_kinds_of_node_are_pointed_out(cli, file):
    rows = "source,target\n" + "".join(f"user{i % 9},item{i % 7}\n" for i in range(40))
    assert "add --bipartite" in cli("info", file(rows)).err
    assert "add --bipartite" not in cli("info", file(rows), "--bipartite").err
    assert "add --bipartite" not in cli("info", file(rows + "item1,x\n")).err


def test_a_dash_is_standard_output(cli, file):
    assert cli("info", file(EDGES), "-o", "-").out == cli("info", file(EDGES)).out != ""


@pytest.mark.parametrize("slip", [("--side", "right"), ("--of-relation", "ally")])
def test_a_slip_does_not_wait_for_the_fit(cli, file, monkeypatch, slip):
    monkeypatch.setattr(lw.Jaccard, "fit", None)
    assert cli("predict", file(EDGES), "-m", "jaccard", *slip).status == 1


def test_a_model_replaces_only_a_model(cli, file):
    edges, data, model = file(EDGES), file("a,b\n", "other.csv"), file("", "model.bin")
    outcome = cli("fit", edges, "-m", "jaccard", "-o", data)
    assert "not a model, and would be lost" in outcome.err
    with pytest.raises(lw.InputError, match="would be lost"):
        lw.fit(edges, "jaccard").save(data)
    assert data.read_text() == "a,b\n"
    for method in ("jaccard", "cosine"):
        assert cli("fit", edges, "-m", method, "-o", model).status == 0
    assert lw.load(model).method.name == "cosine"


def test_a_split_replaces_only_a_split(cli, file, tmp_path):
    edges, nodes = file(EDGES), file("id,age\na,4\n", "nodes.csv")
    assert "would be lost" in cli("split", edges, "-o", tmp_path).err
    assert nodes.read_text() == "id,age\na,4\n"
    nodes.unlink()
    for seed in (1, 2):
        assert cli("split", edges, "-o", tmp_path, "--test-share", 0.3, "--seed", seed).status == 0


KINDS = "source,target,relation\na,b,1\na,b,2\nb,c,1\nc,d,2\nc,d,2\nd,e,1\n"


def test_no_summary_of_a_command_is_cut_short(cli):
    assert "...\n" not in cli("--help").out.partition("Commands:")[2]


def test_the_summary_says_what_was_read_and_what_was_not(cli, file):
    nodes, absent = file("id,age\na,4\n", "nodes.csv"), file("a,c\n", "absent.csv")
    asked = ["--nodes", nodes, "--non-links", absent, "--unknown", file("b,d\n", "unknown.csv")]
    outcome = cli("predict", file(EDGES), "-m", "jaccard", *asked)
    assert "1 node attribute, 1 known non-link, 1 unobserved pair" in outcome.err
    assert "Columns not used: note." in outcome.err
    assert [row[:3] for row in outcome.out.splitlines()[1:]] == ["b,d"]
    assert "2 relations, 1 repeated row." in cli("info", file(KINDS)).err


def test_each_row_of_pairs_may_name_its_relation(cli, file):
    edges, pairs = file(KINDS), file("source,target,relation\na,c,2\na,c,1\nb,d,2\n", "pairs.csv")
    scored = list(csv.DictReader(io.StringIO(cli("score", edges, pairs, "-m", "irm").out)))
    model = lw.fit(edges, "irm")
    assert [row["relation"] for row in scored] == ["2", "1", "2"]
    for row in scored:
        expected = model.score([(row["source"], row["target"])], relation=int(row["relation"]))
        assert float(row["score"]) == expected[0]
    assert cli("score", edges, pairs, "-m", "jaccard").out.startswith("source,target,score\n")


@pytest.mark.parametrize(
    ("times", "asked", "message"),
    [
        ("", ["--at", "5"], "needs a graph with times"),
        ("", ["--of-relation", "x"], "no relations"),
        ("2024-01-31", ["--at", "soon"], "neither a number nor a date"),
        ("2024-01-31", ["--at", "01/02/2025"], "such as 2024-01-31"),
        ("2024", ["--at", "2025-01-01"], "numbers such as 2024"),
    ],
)
def test_a_bad_occasion_does_not_wait_for_the_fit(cli, file, monkeypatch, times, asked, message):
    monkeypatch.setattr(lw.Auto, "fit", None)
    edges = file(f"source,target,{'time' if times else 'x'}\na,b,{times}\nb,c,{times}\n")
    assert message in cli("predict", edges, *asked).err


def test_a_file_may_list_the_nodes_to_serve(cli, file):
    predict = ["predict", file(EDGES), "-m", "jaccard"]
    listed = cli(*predict, "--for-each", file("d\na\n", "some.txt"))
    assert listed.out == cli(*predict, "--for", "d", "--for", "a").out != ""


def test_a_terminal_gets_the_methods_in_few_lines(cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    out = cli("methods").out
    assert "dbwtrap" in out
    assert out.count("\n") < 2.5 * lw.methods().height


def test_a_letter_that_the_font_lacks_gets_a_plain_note(cli, file, tmp_path):
    explain = ["explain", file("source,target\na,\u738b\n\u738b,c\n"), "a", "c", "-m", "jaccard"]
    assert "An .svg file shows" in cli(*explain, "-o", tmp_path / "pair.png").err
    assert "font lacks" not in cli(*explain, "-o", tmp_path / "pair.svg").err


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_files_beside_the_graph_share_its_encoding_or_are_utf8(cli, file, encoding):
    edges = file("source,target\nЮля,Эд\nЭд,Ия\nИя,Глеб\n".encode("cp1251"))
    pairs = file("Юля,Ия\n".encode(encoding), "pairs.csv")
    names = file("Глеб\n".encode(encoding), "names.txt")
    graph = edges, "--encoding", "cp1251", "-m", "jaccard"
    assert "Юля,Ия,0.5" in cli("score", *graph, pairs).out
    for option in ("--exclude", "--non-links"):
        assert cli("predict", *graph, option, pairs).out.splitlines()[1:] == ["Глеб,Эд,0.5"]
    assert "Эд,Глеб" in cli("predict", *graph, "--among", names).out
    assert "Глеб,Эд" in cli("predict", *graph, "--for-each", names).out
    assert "1 test link given.\n" in cli("evaluate", *graph, "--test", pairs).err


def test_score_says_which_pairs_the_method_has_seen(cli, file):
    def note(pairs):
        return cli("score", file(EDGES), file(pairs, "pairs.csv"), "-m", "jaccard").err

    assert "Links already: 1 of 2 pairs" in note("a,c\nc,b\n")
    assert "already" not in note("a,c\n")
