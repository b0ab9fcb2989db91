import os

# Kernels check no bounds in use, so the tests make them.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

from typing import NamedTuple

import hypothesis
import pytest

import linkwise as lw
from linkwise.cli.main import run

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def default_settings():
    yield
    lw.set_threads(None)
    lw.set_quiet(False)


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process."""

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        # Whether this test is the one that compiles depends on the order of the tests.
        lines = [line for line in err.splitlines(True) if not line.startswith("Compiling")]
        return Outcome(status, out, "".join(lines))

    return call


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes to a new file."""

    def write(content, name="edges.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="module")
def client():
    """Of a cluster with two workers."""
    from distributed import Client

    from tests.clusters import start

    with start(2) as scheduler, Client(scheduler, set_as_default=False) as client:
        yield client
