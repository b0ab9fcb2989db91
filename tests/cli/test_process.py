"""The program as a process: Ctrl-C, and a machine where nothing can be written."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# One step says that it has begun, and then takes for ever.
STALLED = """
import time
from linkwise.cli.main import main
from linkwise.io import reading, writing

def in_a_library(*arguments, **keywords):
    print("begun", flush=True)
    while True:
        sum(range(1 << 62))  # holds the GIL

def in_python(*arguments):
    print("begun", flush=True)
    time.sleep(1000)

{}
main()
"""


@pytest.mark.parametrize(
    ("stall", "command", "number"),
    [
        ("reading.read_described = in_a_library", "fit -m random -o model.lw", signal.SIGINT),
        ("writing.write_texts = in_python", "info -o out.csv", signal.SIGINT),
        ("writing.flush_to_disk = in_python", "split -o folder", signal.SIGTERM),
    ],
)
def test_a_signal_stops_any_step_and_leaves_the_files_as_they_were(file, stall, command, number):
    edges = file("".join(f"{i},{i + 1}\n" for i in range(30)))
    old = file("old", "out.csv")
    with subprocess.Popen(
        [sys.executable, "-c", STALLED.format(stall), *command.split(), "-q", edges],
        cwd=edges.parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == b"begun\n", process.stderr.read()
            process.send_signal(number)
            assert not b"".join(process.communicate(timeout=60)).strip()
        finally:
            process.kill()
    assert process.returncode == -number
    assert (sorted(edges.parent.iterdir()), old.read_text()) == ([edges, old], "old")


HOMELESS = """
import os, pwd
for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
    del os.environ[name]
pwd.getpwuid = {}.__getitem__
"""


@pytest.mark.parametrize("setting", ["", HOMELESS], ids=["unwritable home", "no home"])
def test_it_works_where_nothing_can_be_written(file, setting):
    edges = file("a,b\nb,c\n")
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(edges / "no"))
    command = [
        sys.executable,
        "-B",
        "-c",
        f"{setting}\nimport linkwise.__main__",
        "score",
        edges,
        "-",
        "-m",
        "jaccard",
        "-q",
    ]
    done = subprocess.run(command, input=b"a,c\n", env=os.environ | nowhere, capture_output=True)
    assert (done.stdout, done.stderr) == (b"source,target,score\na,c,1.0\n", b"")


def test_it_draws_in_silence_without_a_writable_home(file):
    edges = file("a,b\nb,c\n")
    picture, nowhere = edges.parent / "pair.svg", {"MPLCONFIGDIR": str(edges / "no")}
    words = ["-m", "linkwise", "explain", edges, "a", "c", "-m", "jaccard", "-q", "-o", picture]
    done = subprocess.run([sys.executable, *words], env=os.environ | nowhere, capture_output=True)
    assert (done.stderr, picture.exists()) == (b"", True)
