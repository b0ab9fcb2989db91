import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import linkwise as lw
from linkwise import progress, threads
from tests.graphs import planted


def test_results_keep_their_order_and_nested_calls_finish():
    def outer(i):
        time.sleep(0.002 * (i % 3))
        return sum(threads.run_chunks(lambda j: i * j, range(4), "inner"))

    assert threads.run_chunks(outer, range(30), "outer") == [6 * i for i in range(30)]


def test_a_failure_stops_running_and_waiting_chunks():
    lw.set_threads(2)
    started, running, stopped = [], threading.Event(), threading.Event()

    def work(chunk):
        started.append(chunk)
        if chunk == 0:
            running.wait(30)
            raise KeyboardInterrupt
        running.set()
        try:
            for _ in range(3000):
                threads.checkpoint()
                time.sleep(0.01)
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        threads.run_chunks(work, range(1000), "work")
    assert stopped.wait(10)
    assert len(started) <= 3


def test_long_work_shows_progress_unless_quiet(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    threads.run_chunks(str, range(2), "Counting")
    assert "Counting: 100%" in capsys.readouterr().err
    lw.set_quiet(True)
    threads.run_chunks(str, range(2), "Counting")
    assert not capsys.readouterr().err


def test_a_model_serves_many_callers_at_once():
    model = lw.fit(planted())
    with ThreadPoolExecutor(4) as callers:
        lists = list(callers.map(lambda _: model.recommend(3), range(8)))
    assert all(one.equals(model.recommend(3)) for one in lists)
