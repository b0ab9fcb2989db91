"""Each page's examples run from top to bottom, in a folder of sample files."""

import datetime
import re
import shlex
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

import linkwise as lw

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCHEDULER = "tcp://127.0.0.1:8786"
PAIRS = [("Cosette", "Fantine"), ("Ann", "Javert")]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def has_examples(page):
    return any(kind == "python" or "linkwise " in text for kind, text in blocks(page))


@pytest.fixture
def samples(tmp_path, monkeypatch):
    """Writes the files that examples name, and gives the names that they take for granted."""
    monkeypatch.chdir(tmp_path)
    more = [("Ann", "Cy"), ("Cy", "Bo"), ("Bo", "a"), ("a", "b"), ("b", "Valjean")]
    links = pl.DataFrame(
        [*nx.les_miserables_graph().edges, *more], ["source", "target"], orient="row"
    )
    rng, graph = np.random.default_rng(0), lw.Graph(links)
    days = np.datetime64("2023-06-01") + rng.integers(280, size=len(links))
    messages = links.with_columns(time=days)
    kinds = links.with_columns(relation=rng.choice(["ally", "foe"], len(links)))
    people = pl.DataFrame({"id": graph.labels, "team": rng.choice(["red", "blue"], graph.n_nodes)})
    pairs = pl.DataFrame(PAIRS, ["source", "target"], orient="row")
    files = {"edges": links, "messages": messages, "kinds": kinds, "people": people}
    for name, frame in (files | {"pairs": pairs, "tried": pairs}).items():
        frame.write_csv(f"{name}.csv")
    people.select("id").write_csv("people.txt", include_header=False)
    graph = lw.Graph(links, nodes=people)
    names = {"lw": lw, "date": datetime.date, "pairs": PAIRS, "messages": messages, "graph": graph}
    return names | {"model": lw.fit(graph), "kinds": kinds, "__name__": __name__}


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, samples, cli, request):
    if page.name == "latent-features.md":
        samples["graph"] = lw.Graph(samples["kinds"])
    for kind, text in blocks(page):
        assert "://" not in text.replace(SCHEDULER, ""), "examples reach only the test's cluster"
        if SCHEDULER in text:
            text = text.replace(SCHEDULER, request.getfixturevalue("client").scheduler.address)
        if kind == "python":
            exec(text, samples)
            continue
        for line in text.replace("\\\n", "").splitlines():
            if line.startswith("my-program "):
                pl.read_csv("split/pairs.csv").with_columns(score=1).write_csv("mine.csv")
            elif line.startswith("linkwise "):
                outcome = cli(*shlex.split(line.partition(" > ")[0], comments=True)[1:])
                assert outcome.status == 0, (line, outcome.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def missing_from(page, names, pattern):
    text = (ROOT / "docs" / page).read_text()
    return [name for name in names if not re.search(pattern.format(re.escape(name)), text)]


def test_the_manual_covers_every_page_method_and_public_name():
    pages = [page.name for page in PAGES if page.name != "README.md"]
    assert missing_from("README.md", pages, r"\({}\)") == []
    assert missing_from("scaling.md", lw.methods()["name"], "`{}`") == []
    values = {name: getattr(lw, name) for name in lw.__all__}
    plain = [n for n, v in values.items() if not (isinstance(v, type) and issubclass(v, lw.Method))]
    assert missing_from("api.md", plain, r"`(lw\.)?{}\b") == []
