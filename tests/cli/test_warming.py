import subprocess

import numba

import linkwise as lw
from linkwise.cli.warming import compiling_ahead


def test_a_helper_compiles_later_methods_only_if_there_is_compiling_to_do(monkeypatch, tmp_path):
    helpers, start = [], subprocess.Popen

    def recorded(*arguments, **keywords):
        helpers.append(start(*arguments, **keywords))
        return helpers[-1]

    monkeypatch.setattr(subprocess, "Popen", recorded)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    lw.set_threads(2)
    with compiling_ahead(lw.Graph([(1, 2)]), ["jaccard", "random"]):
        assert not helpers
        numba.njit(lambda: 1)()
        numba.njit(lambda: 2)()
        assert [helper.wait(300) for helper in helpers] == [0]
    cached = {file.name.partition("-")[0] for file in tmp_path.glob("*/*/*")}
    assert "best_of_runs" in cached
    assert "_best_targets" not in cached
