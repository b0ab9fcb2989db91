"""Time and memory from a file to a graph, and how quickly hostile files are refused."""

import gzip
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import Table, race, whole_process

_CAP_GB = 1

# The cap is on memory that is written to, since threads reserve far more than they use.
_CAPPED = f"""
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, ({_CAP_GB} << 30,) * 2)
from linkwise.cli.main import run
sys.exit(run(["info", sys.argv[1]]))
"""
_OURS = "import linkwise; linkwise.read(path)"
_PEERS = {
    "networkx": "import networkx; networkx.read_edgelist(path, delimiter=',')",
    "igraph with pandas": (
        "import igraph, pandas; links = pandas.read_csv(path); "
        "igraph.Graph.DataFrame(links, directed=False, use_vids=False)"
    ),
}


def run(data):
    with tempfile.TemporaryDirectory() as folder:
        sizes(Path(folder))
        refusals(Path(folder))


def named_links(rows):
    """Uniformly random links among a tenth as many nodes, named like user_123456."""
    ends = np.random.default_rng(0).integers(rows // 10, size=(2, rows))
    frame = pl.DataFrame({"source": ends[0], "target": ends[1]})
    return frame.select(("user_" + pl.all().cast(pl.String)).name.keep())


def sizes(folder):
    table = Table("The whole process, best of two", "file", "reader", "rows", "seconds", "GB")
    path = folder / "links.csv"

    def measure(name, rows):
        cost = min(whole_process("info", "-q", path) for _ in range(2))
        table.row(name, "linkwise info", f"{rows:,}", *cost)

    def program(name, rows, code):
        command = [sys.executable, "-c", f"path = {str(path)!r}; {code}"]
        seconds = race({name: lambda: subprocess.run(command, check=True)}, repeats=2)[name]
        table.row("names", name, f"{rows:,}", seconds, "")

    for rows in (100, 10_000_000, 1_000_000):
        named_links(rows).write_csv(path)
        measure("names", rows)
        if rows > 100:
            program("lw.read", rows, _OURS)
    for name, code in _PEERS.items():
        program(name, rows, code)
    links = named_links(rows)
    links.write_csv(path, quote_style="always")
    measure("quoted names", rows)
    links.select(pl.all().str.slice(5)).write_csv(path, separator=" ", include_header=False)
    measure("integers", rows)
    seconds = np.random.default_rng(1).integers(10**9, size=rows)
    links.with_columns(weight=seconds / 1e6, date=pl.from_epoch(pl.Series(seconds))).write_csv(
        path, separator=";", decimal_comma=True, datetime_format="%d/%m/%Y %H:%M"
    )
    measure("names, decimal commas, day-first dates", rows)


def refusals(folder):
    import xlsxwriter

    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    files = {
        "2 billion nodes.net": b"*Vertices 2000000000\n*Edges\n1 2\n",
        "2 billion rows.mtx": b"%%MatrixMarket matrix coordinate pattern general\n"
        b"2000000000 2000000000 1\n1 2\n",
        "10 GB of rows.gz": gzip.compress(b"a,b\n" * (1 << 24)) * 160,
        "entities.graphml": f'<!DOCTYPE g [<!ENTITY e0 "x">{laughs}]><graphml>&e10;'.encode(),
        "a million deep.gml": b"graph [" + b" a [" * 10**6,
        "a million deep.gexf": b"<gexf>" + b"<a>" * 10**6,
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with xlsxwriter.Workbook(folder / "last cell.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", "b")
    table = Table(f"Refusals under a cap of {_CAP_GB} GB", "file", "seconds", "message")
    for name in (*files, "last cell.xlsx"):
        start = time.perf_counter()
        command = [sys.executable, "-c", _CAPPED, name]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        table.row(name, time.perf_counter() - start, done.stderr.strip().rpartition(": ")[2])
