"""A real scheduler with two worker processes, all on loopback."""

import os
import signal
import socket
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import linkwise as lw
from linkwise import cluster
from linkwise.cluster import connecting, working
from tests.clusters import start
from tests.graphs import planted, random_rows

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

ROWS = random_rows(400, 2500, 0).select("source", "target")


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("method", ["auto", "adamic-adar", "katz", "propflow"])
def test_lists_and_scores_are_the_same_bytes(client, method):
    model = lw.fit([((u, "a"), (v, "a")) for u, v in ROWS.rows()], method)
    nodes = model.graph.labels
    pairs = [(u, v) for u in nodes[:150] for v in nodes[-9:]]
    limits = {"exclude": pairs, "among": nodes[::2]}
    before = tasks_run(client)
    assert model.score(pairs, client=client).tobytes() == model.score(pairs).tobytes()
    assert model.recommend(3, client=client).rows() == model.recommend(3).rows()
    assert model.top(50, client=client, **limits).rows() == model.top(50, **limits).rows()
    assert tasks_run(client) > before + 10


@pytest.mark.parametrize("method", ["dcsbm", "hrg", "lfrm"])
def test_chains_are_the_same_bytes(client, method):
    before, options = tasks_run(client), {"chains": 3, "sweeps": 16}
    there, here = (lw.fit(planted(), method, client=c, **options).state for c in (client, None))
    assert {k: v.tobytes() for k, v in there.items()} == {k: v.tobytes() for k, v in here.items()}
    assert tasks_run(client) >= before + 3


def test_an_evaluation_is_the_same(client):
    methods = {"own": lambda graph, pairs: np.arange(len(pairs)), "aa": "adamic-adar"}
    methods |= {"refused": lw.Katz(beta=0.9), "katz": "katz"}
    before = tasks_run(client)
    there, here = (lw.evaluate(planted(), methods, repeats=3, client=c) for c in (client, None))
    assert_frame_equal(there.table.drop("seconds"), here.table.drop("seconds"), check_exact=True)
    assert list(there.failures) == ["refused"]
    assert tasks_run(client) == before + 9


@pytest.mark.parametrize("name", ["links.csv", "links.parquet", "links/"])
def test_files_are_the_same_bytes(client, cli, file, tmp_path, name):
    def written(folder, *more):
        (tmp_path / folder).mkdir()
        done = cli(*predict, "-o", f"{tmp_path}/{folder}/{name}", *more)
        assert done.status == 0, done.err
        files = sorted(filter(Path.is_file, (tmp_path / folder).rglob("*")))
        return [(file.name, file.read_bytes()) for file in files]

    predict = ("predict", file(ROWS.write_csv()), "-m", "jaccard", "--per-node", 4)
    assert written("there", "--cluster", client.scheduler.address) == written("here") != []


def test_a_model_is_sent_once_to_each_worker(client, monkeypatch):
    model, sent, run = lw.fit(ROWS, "jaccard"), [], client.run

    def watched(function, *arguments, **keywords):
        if function is working.keep and arguments[0] == model._served.key:
            sent.extend(keywords["workers"])
        return run(function, *arguments, **keywords)

    monkeypatch.setattr(client, "run", watched)
    model.recommend(3, client=client)
    model.top(1000, client=client)
    model.score([(1, 2)], client=client)
    assert sorted(sent) == sorted(client.nthreads())
    model.update([(1, 1000)])
    assert_frame_equal(pl.concat(model.stream(3, client=client)), model.recommend(3))


def test_a_killed_worker_costs_no_result(client, tmp_path):
    model = lw.fit(ROWS, "jaccard")
    stream = model.stream(3)
    make, parts, marker = stream.maker(), stream.parts(), tmp_path / "killed"

    def work(number):
        if number == 5 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return make(parts[number])

    with cluster.using(client):
        frames = list(cluster.spread(work, range(len(parts)), "Ranking"))
    assert marker.exists()
    assert_frame_equal(pl.concat(frames), model.recommend(3))
    client.wait_for_workers(2, timeout=120)


def test_a_worker_that_lacks_the_model_is_sent_it_again(client):
    model = lw.fit(ROWS, "jaccard")
    stream = model.stream(3)
    make, key = stream.maker(), model._served.key

    def forgetful(part):
        working.drop(key)
        return make(part)

    with cluster.using(client):
        frames = list(cluster.spread(forgetful, stream.parts(), "Ranking"))
    assert_frame_equal(pl.concat(frames), model.recommend(3))


def test_an_error_on_a_worker_reaches_the_caller(client):
    with cluster.using(client), pytest.raises(lw.OptionError, match="no method"):
        list(cluster.spread(lambda name: lw.fit([(1, 2)], name), ["nothing"], "Fitting"))


@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_scheduler_is_a_clear_error(cli, file, monkeypatch, listening):
    monkeypatch.setattr(connecting, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        status, _, err = cli("predict", file("a,b\n"), "--cluster", address)
    assert (status, err.count("\n")) == (1, 1)
    assert f"No Dask scheduler answers at {address}" in err


def test_a_cluster_without_workers_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(connecting, "_WORKER_SECONDS", 0.2)
    with start(0) as scheduler, pytest.raises(lw.ClusterError, match="no workers"):
        lw.fit(ROWS, "jaccard").top(client=scheduler.scheduler_address)


def test_a_scheduler_that_is_lost_midway_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(connecting, "_WORKER_SECONDS", 2)
    with start(1) as scheduler, cluster.using(scheduler.scheduler_address):
        results = cluster.spread(time.sleep, [0] + [0.5] * 100, "Waiting")
        next(results)
        scheduler.sync(scheduler.scheduler.close)
        with pytest.raises(lw.ClusterError):
            list(results)


@pytest.mark.parametrize("client", ["", 8786])
def test_a_cluster_is_a_client_or_an_address(client):
    with pytest.raises(lw.OptionError, match="address of a scheduler"):
        lw.fit(ROWS, "jaccard", client=client)
