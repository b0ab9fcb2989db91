"""graph-tool's block models on one split: SPLIT.npz flat|nested SCORES.npy. Prints the seconds.

It runs under graph-tool's own interpreter, on one thread.
"""

import sys
import time

import graph_tool.all as gt
import numpy as np

SAMPLES, SWEEPS_BETWEEN = 50, 10


def flat(graph, pairs):
    """The mean over samples of (e_rs + 1) (k_i + 1) (k_j + 1) / ((e_r + n_r) (e_s + n_s))."""
    state, total = gt.minimize_blockmodel_dl(graph), 0
    weight = graph.get_total_degrees(graph.get_vertices()) + 1.0
    for _ in range(SAMPLES):
        state.multiflip_mcmc_sweep(niter=SWEEPS_BETWEEN)
        block = state.get_blocks().a
        share = weight / np.bincount(block, weight)[block]
        links = np.asarray(state.get_matrix()[block[pairs[:, 0]], block[pairs[:, 1]]]).ravel()
        total += (links + 1) * share[pairs].prod(axis=1)
    return total


def nested(graph, pairs):
    """Every pair was measured once; the score is the posterior chance of a link.

    As many rounds again come first, as burn-in.
    """
    once = graph.new_ep("int", val=1)
    start = gt.minimize_nested_blockmodel_dl(graph)
    state = gt.MeasuredBlockState(
        graph, n=once, x=once.copy(), n_default=1, x_default=0, state_args={"bs": start.get_bs()}
    )
    total = 0
    for sample in range(-SAMPLES, SAMPLES):
        state.edge_mcmc_sweep(niter=SWEEPS_BETWEEN // 2)
        state.sbm_mcmc_sweep(niter=SWEEPS_BETWEEN)
        if sample >= 0:
            total += np.exp(state.get_edges_prob(pairs))
    return total


path, model, output = sys.argv[1:]
split = np.load(path)
gt.openmp_set_num_threads(1)
gt.seed_rng(1)
np.random.seed(1)  # noqa: NPY002
network = gt.Graph(int(split["n"]), directed=False)
network.add_edge_list(split["train"])
began = time.perf_counter()
scores = {"flat": flat, "nested": nested}[model](network, np.vstack([split["pos"], split["neg"]]))
print(time.perf_counter() - began)
np.save(output, scores)
