"""Adamic-Adar by other tools. Each function does its preparation and returns the job to time."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy import sparse

from linkwise.threads import spans, thread_count

_GRAPH_TOOL = """
import sys, time, numpy as np, graph_tool as gt
from graph_tool.topology import vertex_similarity
saved = np.load(sys.argv[1])
graph, pairs = gt.Graph(int(saved["n"]), directed=False), saved["pairs"]
graph.add_edge_list(saved["links"])
gt.openmp_set_num_threads(int(sys.argv[2]))
times = []
for _ in range(int(sys.argv[3])):
    start = time.perf_counter()
    vertex_similarity(graph, "inv-log-weight", vertex_pairs=pairs)
    times.append(time.perf_counter() - start)
print(min(times))
"""


def _factors(graph, dtype):
    lists = graph.adjacency()
    plain = lists.to_scipy(dtype)
    weights = 1 / np.log(np.maximum(lists.degree, 2))
    return (plain @ sparse.diags_array(weights)).astype(dtype), plain


def sparse_dot_topn(graph, k):
    """Known links are masked inside the product, by a second block of large negative terms."""
    from sparse_dot_topn import sp_matmul_topn

    weighted, plain = _factors(graph, np.float32)
    eye = sparse.eye_array(graph.n_nodes, dtype=np.float32)
    left = sparse.csr_matrix(sparse.hstack([weighted, eye]), dtype=np.float32)
    right = sparse.csr_matrix(sparse.vstack([plain, -1e6 * (plain + eye)]), dtype=np.float32)
    return lambda: sp_matmul_topn(left, right, k, threshold=0, sort=True, n_threads=thread_count())


def scipy_rows(graph, pairs):
    weighted, plain = _factors(graph, np.float64)

    def chunk(span):
        return weighted[pairs[span, 0]].multiply(plain[pairs[span, 1]]).sum(axis=1)

    def job():
        with ThreadPoolExecutor(thread_count()) as pool:
            return np.concatenate(list(pool.map(chunk, spans(len(pairs), 20_000))))

    return job


def graphblas_masked(graph, pairs):
    import graphblas as gb

    weighted, plain = map(gb.io.from_scipy_sparse, _factors(graph, np.float64))

    def job():
        mask = gb.Matrix.from_coo(*pairs.T, True, nrows=graph.n_nodes, ncols=graph.n_nodes)
        return weighted.mxm(plain.T, gb.semiring.plus_first).new(mask=mask.S).to_coo()

    return job


def graph_tool_seconds(graph, pairs, repeats):
    """graph-tool is no pip package, so it runs in the interpreter that GRAPH_TOOL_PYTHON names."""
    python = os.environ.get("GRAPH_TOOL_PYTHON")
    if not python:
        return np.nan
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "job.npz"
        links = np.column_stack([graph.links.source, graph.links.target])
        np.savez(path, n=graph.n_nodes, links=links, pairs=pairs)
        command = [python, "-c", _GRAPH_TOOL, path, str(thread_count()), str(repeats)]
        return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
