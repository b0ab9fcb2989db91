import io

import polars as pl
import pytest

import linkwise as lw
from tests.graphs import planted

LINKS = [(f"n{u:02}", f"n{v:02}") for u, v in map(sorted, planted(inside=0.9, between=0))]
FALSE = [("n00", "n20"), ("n03", "n25"), ("n05", "n30"), ("n17", "n40"), ("n19", "n33")]


@pytest.fixture
def edges(file):
    return file("source,target\n" + "".join(f"{u},{v}\n" for u, v in LINKS + FALSE))


def test_audit_lists_the_false_links(cli, edges):
    status, out, _ = cli("audit", edges, "--top", 5)
    assert status == 0
    assert sorted(pl.read_csv(io.StringIO(out)).drop("score").rows()) == FALSE


@pytest.mark.parametrize("how", [("-m", "dcsbm", "--missing", 0), ("--swaps",)])
def test_repair_writes_the_network_and_lists_the_changes(cli, edges, tmp_path, how):
    status, out, err = cli("audit", edges, "--repair", "-o", tmp_path / "fixed.csv", *how)
    assert status == 0
    changes = pl.read_csv(io.StringIO(out))
    written = set(lw.read(tmp_path / "fixed.csv").to_frame().rows())
    assert written ^ set(LINKS + FALSE) == set(changes.select("source", "target").rows())
    assert not written & set(FALSE)
    assert f"Removed {changes.filter(change='removed').height} links" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--repair", "needs -o FILE"),
        ("--swaps", "go with --repair"),
        ("--repair -o EDGES", "is an input"),
        ("--repair -o OUT --missing lots", "lots"),
        ("--repair -o OUT --swaps --spurious 0.2", "takes no shares"),
        ("--repair -o OUT --swaps -m jaccard", "Use sbm"),
    ],
)
def test_mistakes(cli, edges, tmp_path, arguments, message):
    paths = {"EDGES": edges, "OUT": tmp_path / "out.csv"}
    status, _, err = cli("audit", edges, *(paths.get(word, word) for word in arguments.split()))
    assert status
    assert message in err
    assert not paths["OUT"].exists()
