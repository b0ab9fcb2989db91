"""Every method and every command, on five kinds of network, at sizes a factor of ten apart.

A size is tried only if the one before was quick, and a cell is stopped after half a minute of CPU.
Cells are kept in the temporary folder and not measured again, except those of the methods and
commands that the variable SWEEP lists, as in SWEEP=katz,l3,audit. It needs Linux.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import linkwise as lw
from benchmarks.common import Table, process_cost
from benchmarks.kinds import KINDS, links

SIZES = [1000, 10_000, 100_000, 1_000_000]
CAP = float(os.environ.get("SWEEP_SECONDS", 30))
KEPT = Path(tempfile.gettempdir()) / "linkwise-sweep"
SIMPLE = "-m resource-allocation"
COMMANDS = {
    "info": "info {graph}",
    "predict": f"predict {{graph}} {SIMPLE}",
    "predict --per-node": f"predict {{graph}} {SIMPLE} --per-node 10 -o {{out}}.parquet",
    "predict --explain": f"predict {{graph}} {SIMPLE} --explain",
    "score": f"score {{graph}} {{pairs}} {SIMPLE}",
    "fit": f"fit {{graph}} {SIMPLE} -o {{out}}.lw",
    "explain": f"explain {{graph}} {{a}} {{b}} {SIMPLE}",
    "audit": f"audit {{graph}} {SIMPLE}",
    "split": "split {graph} -o {out}",
    "evaluate": f"evaluate {{graph}} {SIMPLE} --report {{out}}.html",
    "distance": "distance {graph} {pairs}",
    "groups": "groups {graph}",
    "embed": "embed {graph} -o {out}.parquet",
}


def run(data):
    KEPT.mkdir(exist_ok=True)
    chosen = set(filter(None, os.environ.get("SWEEP", "").split(",")))
    for name in chosen:
        (KEPT / f"{name}.json").unlink(missing_ok=True)
    methods(names := [name for name in lw.methods()["name"] if name in chosen or not chosen])
    table = Table("In brief: sparse / slowest", "method", *(f"{m:,}" for m in SIZES), "GB")
    for name in names:
        table.row(name, *brief(kept(name, method_cells)))
    commands([name for name in COMMANDS if name in chosen or not chosen])


def kept(name, measure):
    path = KEPT / f"{name}.json"
    if not path.exists():
        path.write_text(json.dumps(measure(name)))
    return json.loads(path.read_text())


def climb(measure, sizes=SIZES, floor=0.0):
    """The cells of each kind, for as long as the work beyond ``floor`` is a fifth of the cap.

    A size at which one kind took half the cap is not tried for the others.
    """
    cells, ceiling = {kind: [] for kind in KINDS}, np.inf
    for kind, own in cells.items():
        for m in sizes:
            if m >= ceiling:
                break
            own.append(cell := measure(kind, m))
            if m == SIZES[0] and "spent" in cell:  # whose cost says little about the next size's
                continue
            ceiling = m if "stopped" in cell or cell.get("spent", 0) - floor > CAP / 2 else ceiling
            if "spent" not in cell or cell.get("fit", [cell["spent"]])[0] - floor > CAP / 5:
                break
    return cells


def method_cells(method):
    process = None

    def measure(kind, m):
        nonlocal process
        command = [sys.executable, "-m", "benchmarks.sweep_cells", method, str(CAP)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = process or subprocess.Popen(command, **pipes)
        print(kind, m, file=process.stdin, flush=True)
        if line := process.stdout.readline():
            return json.loads(line)
        process.communicate()
        status, process = process.returncode, None
        return {"stopped": True} if status == -signal.SIGPROF else {"failed": status}

    cells = climb(measure)
    if process:
        process.communicate()
    if method != "drift":  # which needs times
        cells["command"] = command_cell(
            f"predict {{graph}} -m {method} --per-node 10", "sparse", 1000
        )
    return cells


def command_cell(template, kind, m):
    graph, pairs = (KEPT / f"{kind}-{m}{part}.csv" for part in ("", "-pairs"))
    if not pairs.exists():
        rows = pl.DataFrame(links(kind, m), ["source", "target"]).select(
            pl.concat_str(pl.lit("n"), end).alias(end) for end in ("source", "target")
        )
        rows.write_csv(graph)
        others = rows.with_columns(pl.col("target").shuffle(0)).head(m // 10)
        others.filter(pl.col("source") != pl.col("target")).write_csv(pairs)
    a, b = pl.read_csv(pairs, n_rows=1).row(0)
    if kind == "bipartite":
        template = template.replace(SIMPLE, "-m l3")
    with tempfile.TemporaryDirectory() as folder:
        words = template.format(graph=graph, pairs=pairs, a=a, b=b, out=f"{folder}/out").split()
        words += [f"--{flag}" for flag in KINDS[kind]] + ["--threads", "1"]
        for _ in range(2):  # again if it compiled
            cost = process_cost(*words, cap=10 * CAP if m == SIZES[0] else 2 * CAP)
            if "Compiling" not in cost.notes:
                break
    if cost.status:
        refused = cost.status == 1 and "Traceback" not in cost.notes
        outcome = "refused" if refused else "stopped" if cost.status < 0 else "failed"
        return {outcome: cost.notes}
    return {"spent": cost.cpu, "clock": cost.seconds, "gigabytes": cost.gigabytes}


def total(cell):
    return cell["fit"][0] + cell["lists"][0] if "fit" in cell else cell["spent"]


def shown(cell):
    if "spent" not in cell:
        return next(iter(cell))
    return "~" * cell.get("projected", False) + np.format_float_positional(
        total(cell), 2, fractional=False, trim="-"
    )


def rows(table, name, cells, sizes, *more):
    for kind in KINDS:
        own = cells[kind]
        last = next((cell for cell in own[::-1] if "spent" in cell), None)
        times = [*map(shown, own), *[""] * (len(sizes) - len(own))]
        table.row(name, kind, *times, *(show(last) if last else "" for show in more))


def methods(names):
    table = Table(
        "CPU seconds on one thread to fit and list each node's top 10; ~ is projected",
        *("method", "kind", *(f"{m:,} links" for m in SIZES)),
        *("at the largest: fit", "1,000 pairs", "peak GB"),
    )
    for name in names:
        cells = kept(name, method_cells)
        rows(table, name, cells, SIZES, lambda c: c["fit"][0], lambda c: c["score"][0], _peak)
        if "command" in cells:
            table.row(name, "sparse, as a command", shown(cells["command"]), *[""] * 6)


def brief(cells):
    """At each size, the sparse graph's seconds and the slowest kind's; then the most memory."""
    texts, peak = [], 0
    for place in range(len(SIZES)):
        sparse, *_ = own = [(cells[kind][place:] or [{}])[0] for kind in KINDS]
        done = [cell for cell in own if "spent" in cell]
        peak = max([peak, *(cell["gigabytes"] for cell in done)])
        worst = max(done, key=total, default=sparse)
        worst = next((cell for cell in own if "stopped" in cell), worst)
        texts.append(" / ".join(dict.fromkeys(map(shown, (sparse, worst)))) if sparse else "-")
    return *texts, f"{peak:.1f}" if peak else "-"


def commands(names):
    table = Table(
        "CPU seconds on one thread of each command, from a CSV file of named nodes",
        *("command", "kind", *(f"{m:,} links" for m in SIZES[2:]), "peak GB"),
    )

    def measure(name):
        return climb(lambda kind, m: command_cell(COMMANDS[name], kind, m), SIZES[2:], floor=1.0)

    for name in names:
        rows(table, name, kept(name, measure), SIZES[2:], _peak)


def _peak(cell):
    return f"{cell['gigabytes']:.2f}"
