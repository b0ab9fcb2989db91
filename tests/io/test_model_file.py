import datetime as dt
import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse

import linkwise as lw
from linkwise.families import registry
from linkwise.io.model_file import load
from tests.graphs import open_pairs, pairs, random_rows
from tests.io.contents import attributes, rows

VERSION_1 = Path(__file__).with_name("version-1.lw")
"""``rich_model().save(...)`` by the first release. It is never written again."""


def rich_model():
    days = [dt.date(2024, 1, day) for day in range(1, 7)]
    edges = pl.DataFrame(pairs("a-b b-c c-a c-é é-é b-c"), ["source", "target"], orient="row")
    edges = edges.with_columns(weight=pl.Series([1.0, 2, 3, 4, 5, 0.5]), time=pl.Series(days))
    nodes = {
        "id": ["a", "b", "c", "é", "z"],
        "age": [30, None, 5, 6, 7],
        "team": ["x", "y", None, "x", "y"],
        "on": [True, False, None, True, True],
        "born": [None, *days[:4]],
        "seen": [dt.datetime(2024, 1, 1, 12, tzinfo=dt.UTC)] * 5,
    }
    graph = lw.Graph(
        edges.with_columns(relation=pl.Series(list("ppqqpp"))),
        nodes=pl.DataFrame(nodes),
        features=sparse.eye_array(5, 3),
        unknown=[("a", "z")],
        non_links=[("b", "z")],
    )
    return lw.fit(graph, "resource-allocation", weighted=True, seed=4)


def contents(model):
    graph, features = model.graph, model.graph.features
    return (
        (model.method, graph.describe(), graph.labels, graph.n_rows, rows(graph)),
        (attributes(graph), None if graph.attributes is None else graph.attributes.schema),
        None
        if features is None
        else (type(features), sparse.csr_array(features).toarray().tolist()),
        [(part.source.tolist(), part.target.tolist()) for part in (graph.unknown, graph.non_links)],
    )


@pytest.mark.parametrize("method", registry.families())
def test_a_loaded_model_gives_identical_scores(tmp_path, method):
    model = lw.fit(random_rows(20, 90, 5), method)
    model.save(tmp_path / "model.lw")
    loaded, candidates = load(tmp_path / "model.lw"), open_pairs(model.graph)
    assert (type(loaded), loaded.method) == (type(model), model.method)
    assert loaded.score(candidates).tolist() == model.score(candidates).tolist()
    assert_frame_equal(loaded.recommend(3), model.recommend(3), check_exact=True)


def test_version_1_opens_whole():
    model = load(VERSION_1)
    assert contents(model) == contents(rich_model())
    assert model.score([("a", "é")])[0] == pytest.approx((3 + 4) / (2.5 + 3 + 4))


@pytest.mark.parametrize(
    "graph",
    [
        rich_model().graph,
        lw.Graph([(1, 1), (1, 2), (3, 1)], bipartite=True, features=np.eye(4)),
        lw.Graph([((0, "a"), 2**70), (2.5, frozenset({1, 2})), (b"x", True)], directed=True),
        lw.Graph([(dt.date(2024, 1, 1), dt.datetime(2024, 1, 2, 3))]),
        lw.Graph([(0.5, 1.5)]),
    ],
)
def test_the_graph_is_kept_whole_and_the_bytes_repeat(tmp_path, graph):
    model = lw.fit(graph, "random")
    model.save(first := tmp_path / "first")
    load(first).save(second := tmp_path / "second")
    assert contents(load(first)) == contents(model)
    assert first.read_bytes() == second.read_bytes()


def test_what_cannot_be_saved_is_named(tmp_path):
    class Mine(lw.Jaccard):
        pass

    with pytest.raises(lw.InputError, match="not complex"):
        lw.fit([(1j, "a")], "jaccard").save(tmp_path / "model")
    with pytest.raises(lw.InputError, match="not Mine"):
        Mine().fit(pairs("a-b")).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_damaged_bytes_are_refused_or_harmless(file):
    whole, expected = VERSION_1.read_bytes(), contents(rich_model())
    refused = 0
    for at in range(0, len(whole), 41):
        with pytest.raises(lw.InputError):
            load(file(whole[:at]))
        try:
            model = load(file(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]))
        except lw.InputError:
            refused += 1
        else:
            assert contents(model) == expected
    assert refused > len(whole) / 41 / 2


def npy(array):
    out = io.BytesIO()
    np.save(out, array)
    return out.getvalue()


def rewritten(changes, signed=True):
    with zipfile.ZipFile(VERSION_1) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    description, digest = json.loads(members["linkwise.json"]), members.pop("sha256")
    for name, value in changes.items():
        if name in description:
            members["linkwise.json"] = json.dumps(description | {name: value}).encode()
        else:
            members[name] = value
    if signed:
        digest = hashlib.sha256(b"".join(k.encode() + v for k, v in members.items())).hexdigest()
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in (members | {"sha256": digest}).items():
            archive.writestr(name, content)
    return out.getvalue()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "later release"),
        ({"method": "oracle"}, "no method 'oracle'"),
        ({"options": {"seed": -1}}, "seed"),
        ({"graph": []}, "damaged"),
        ({"records/target.npy": npy(np.full(6, 99, np.int32))}, "do not exist"),
        ({"records/source.npy": npy(np.full(6, -1, np.int32))}, "do not exist"),
        ({"records/source.npy": npy(np.array([1, 0, 0, 0, 0, 0], np.int32))}, "out of order"),
        ({"records/weight.npy": npy(np.ones(5))}, "wrong form"),
        ({"records/relation.npy": npy(np.full(6, 2, np.int32))}, "unknown relations"),
        ({"features/indices.npy": npy(np.full(3, 7, np.int32))}, "damaged"),
        ({"state/x.npy": npy(np.array([print], object))}, "numbers that it declares"),
        ({"state/x.npy": npy(np.ones(1)).replace(b"(1,), }    ", b"(99999,), }")}, "declares"),
    ],
)
def test_content_is_checked_on_load(file, changes, message):
    with pytest.raises(lw.InputError, match=message):
        load(file(rewritten(changes)))


def test_changed_state_and_other_files_are_refused(file):
    with pytest.raises(lw.InputError, match="changed after saving"):
        load(file(rewritten({"state/x.npy": npy(np.ones(1))}, signed=False)))
    with pytest.raises(lw.InputError, match="not a saved model"):
        load(file("a,b\n"))
