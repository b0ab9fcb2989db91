"""Ten million nodes, a cluster on loopback, and how soon Ctrl-C takes effect. It needs Linux."""

import contextlib
import filecmp
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import Table, edges_path, process_cost

FOLDER = Path(tempfile.gettempdir()) / "linkwise-scaling"
LINKWISE = [sys.executable, "-m", "linkwise"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def run(data):
    large()
    cluster(attachment_file(600_000), "l3")
    cluster(edges_path(data, "com-DBLP"), "rooted-pagerank")
    interrupts()


def attachment_file(n, named=False, per_node=5):
    """A preferential-attachment graph: each link's target copies an end of an earlier link."""
    FOLDER.mkdir(exist_ok=True)
    path = FOLDER / f"{n}{'-named' * named}.csv"
    if not path.exists():
        rng, m = np.random.default_rng(0), n * per_node
        copied = (rng.random(m) * 2 * np.arange(m)).astype(np.int64)
        while len(odd := np.flatnonzero(copied & 1)):
            copied[odd] = copied[copied[odd] >> 1]
        ids = rng.permutation(n)
        ends = {"source": np.repeat(ids, per_node), "target": ids[copied // (2 * per_node)]}
        rows = pl.LazyFrame(ends)
        if named:
            rows = rows.select(pl.format("user_{}", end).alias(end) for end in ends)
        rows.sink_csv(draft := path.with_suffix(".draft"))
        draft.replace(path)
    return path


def large(cases=((10**6, False), (10**7, False), (10**7, True)), more=()):
    table = Table(
        "Adamic-Adar, from a CSV file to each node's top 10 in a Parquet file",
        *("nodes", "links", "labels", "seconds", "CPU seconds", "peak GB"),
    )
    for n, named in cases:
        graph, out = attachment_file(n, named), FOLDER / "links.parquet"
        cost = process_cost(
            "predict", graph, "-m", "adamic-adar", "--per-node", 10, "-o", out, *more
        )
        assert not cost.status, cost.notes
        labels = "names" if named else "integers"
        table.row(f"{n:,}", f"{5 * n:,}", labels, cost.seconds, cost.cpu, cost.gigabytes)
        out.unlink()


@contextlib.contextmanager
def started(*command, **keywords):
    with subprocess.Popen(list(map(str, command)), **QUIET | keywords) as process:
        try:
            yield process
        finally:
            process.kill()


def cluster(graph, method):
    """The scheduler and the workers are the programs that users start."""
    from distributed import Client

    FOLDER.mkdir(exist_ok=True)
    dask, details = [sys.executable, "-m", "dask"], FOLDER / "scheduler.json"
    private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    predict = ["predict", graph, "-m", method, "--per-node", 10, "-o"]
    table = Table(f"{method}, each node's top 10 on {graph}", "where", "seconds", "same bytes")
    local, remote = FOLDER / "local.parquet", FOLDER / "remote.parquet"
    table.row("two threads, no cluster", process_cost(*predict, local, "--threads", 2).seconds, "")
    details.unlink(missing_ok=True)
    with contextlib.ExitStack() as stack:
        start = [*dask, "scheduler", *private, "--port", 0, "--scheduler-file", details]
        stack.enter_context(started(*start))
        client = stack.enter_context(Client(scheduler_file=str(details), timeout=60))
        address = client.scheduler.address

        def timed(where, meanwhile=lambda: None):
            remote.unlink(missing_ok=True)
            begun = time.perf_counter()
            with started(*LINKWISE, *predict, remote, "--cluster", address) as job:
                meanwhile()
                job.wait()
            table.row(where, time.perf_counter() - begun, filecmp.cmp(local, remote, False))

        for count in (1, 2):
            start = [*dask, "worker", address, *private, "--nthreads", 1, "--no-nanny"]
            worker = stack.enter_context(started(*start))
            client.wait_for_workers(count, timeout=60)
            small = [attachment_file(20_000), "-m", method, "--for", 0]
            process_cost("predict", *small, "--cluster", address)  # loads the kernels
            timed(f"{count} one-thread worker{'s' * (count - 1)}")
        timed("2 workers, one killed after 10 s", lambda: (time.sleep(10), worker.kill()))
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        cost = process_cost(*predict, remote, "--cluster", f"127.0.0.1:{held.getsockname()[1]}")
        table.row("no scheduler: until the error", cost.seconds, "")


def interrupts(moments=(0.15, 1.2, 3.0)):
    """Each command gets Ctrl-C at several moments, and at one more as soon as it has a draft."""
    table = Table("Ctrl-C", "command", "signals", "slowest stop, seconds", "files left")
    large, small = attachment_file(10**6, named=True), attachment_file(20_000)
    for name, words in {
        "demo, compiling": "demo",
        "info": f"info {large} -o out.csv",
        "predict": f"predict {small} -o out.csv",
        "predict --per-node": f"predict {small} -m jaccard --per-node 40 -o out.xlsx",
        "fit": f"fit {large} -m jaccard -o out.lw",
        "split": f"split {large} -o out",
        "evaluate": f"evaluate {small} --report out.html",
        "groups": f"groups {small} -o out.csv",
        "embed": f"embed {small} -o out.csv",
        "audit": f"audit {large} -m low-rank -o out.csv",
    }.items():
        stops = [_interrupted(words, moment, "compiling" in name) for moment in moments]
        if name in ("fit", "split", "predict --per-node"):
            stops.append(_interrupted(words, None, False))
        seconds, left = zip(*filter(None, stops), strict=True)
        table.row(name, len(seconds), max(seconds), sum(left))


def _interrupted(words, moment, cold):
    """The seconds until the process is gone, and the files it leaves; nothing if it finished."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        settings = {"cwd": folder, "env": os.environ | ({"NUMBA_CACHE_DIR": cache} if cold else {})}
        settings["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        with started(*LINKWISE, *words.split(), **settings) as job:
            time.sleep(moment or 0)
            while not moment and job.poll() is None and not any(Path(folder).iterdir()):
                time.sleep(0.005)
            if job.poll() is not None:
                return None
            begun = time.perf_counter()
            job.send_signal(signal.SIGINT)
            job.wait()
            return time.perf_counter() - begun, len(list(Path(folder).iterdir()))
