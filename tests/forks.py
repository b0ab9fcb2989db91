import multiprocessing
import warnings

import pytest


def in_a_fork(function):
    """The result of a function in a forked child."""
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("needs fork")
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(function()))
    with warnings.catch_warnings(action="ignore"):  # that the parent has threads
        child.start()
    theirs.close()
    try:
        assert ours.poll(120), "the child hangs"
        return ours.recv()
    finally:
        child.kill()
        child.join()
