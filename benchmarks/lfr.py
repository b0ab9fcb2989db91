"""LFR graphs (Lancichinetti, Fortunato and Radicchi 2008), for accuracy at scale."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
from scipy import optimize


def lfr(n, degree=5.5, mixing=0.3, seed=0):
    """The links of an LFR graph as an (m, 2) array, and the community of each node.

    Degrees have exponent 2.5 and reach 2,000; communities have 20 to 3,000 nodes, with exponent
    1.5. Both limits shrink below 30,000 nodes. ``degree`` is the mean degree.
    A graph is generated once and then kept in the temporary folder.
    """
    path = Path(tempfile.gettempdir()) / f"linkwise-lfr-graph-{n}-{degree}-{mixing}-{seed}.npz"
    if not path.exists():
        links, communities = _generate(n, degree, mixing, seed)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            np.savez(draft, links=links, communities=communities)
        Path(draft.name).replace(path)
    with np.load(path) as saved:
        return saved["links"], saved["communities"]


def _generate(n, degree, mixing, seed):
    import networkit

    threads = networkit.getMaxNumberOfThreads()
    networkit.setNumberOfThreads(1)  # or the seed would not fix the graph
    networkit.setSeed(seed, False)
    generator = networkit.generators.LFRGenerator(n)
    generator.setDegreeSequence(_degrees(n, degree, min(2000, n // 15), seed))
    generator.generatePowerlawCommunitySizeSequence(20, min(3000, n // 10), -1.5)
    generator.setMu(mixing)
    ends = itertools.chain.from_iterable(generator.generate().iterEdges())
    links = np.fromiter(ends, np.int32).reshape(-1, 2)
    networkit.setNumberOfThreads(threads)
    return links, np.array(generator.getPartition().getVector(), np.int32)


def _degrees(n, mean, most, seed):
    """NetworKit's own sequence has a whole least degree, so its mean jumps from 4.5 to 7.3."""
    ranks = (np.random.default_rng(seed).permutation(n) + 0.5) / n

    def quantiles(least):
        return np.rint((least**-1.5 * (1 - ranks) + most**-1.5 * ranks) ** (-1 / 1.5))

    least = optimize.brentq(lambda least: quantiles(least).mean() - mean, 0.6, most, xtol=1e-3)
    return quantiles(least).astype(int).tolist()
