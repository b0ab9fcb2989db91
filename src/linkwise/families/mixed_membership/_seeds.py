"""Where a fit starts. From random memberships, roles merge and stay merged."""

import warnings

import numpy as np
from scipy import linalg, sparse
from scipy.cluster import hierarchy, vq
from scipy.spatial.distance import squareform

from linkwise import streams, threads
from linkwise.arrays import Array, Floats, Nodes, Singles, offsets
from linkwise.families.mixed_membership._dirichlet import row_spans
from linkwise.graph import Adjacency, Graph
from linkwise.kernels.communities import louvain

_PARTS_PER_ROLE = 4
_MOST_SPLITS = 4
_MOST_DIMENSIONS = 64
_POWER_STEPS = 12


def community_seeds(lists: Adjacency, roles: int, seed: int) -> Nodes:
    """A role for each node: Louvain communities, split and then merged to the wanted number."""
    parts = louvain(lists, streams.generator(seed, "seeds"))
    for depth in range(_MOST_SPLITS):
        volume = np.bincount(parts, lists.degree)
        if (volume >= volume.sum() / roles / _PARTS_PER_ROLE).sum() >= 2 * roles:
            break
        large = np.flatnonzero(volume > volume.sum() / roles)
        parts = _split(lists, parts, large, streams.stream_key(seed, "split", depth))
    return _merge(lists, parts, roles)


def _split(lists: Adjacency, parts: Nodes, large: Array, seed: int) -> Nodes:
    order, bounds = np.argsort(parts, kind="stable"), offsets(np.bincount(parts))
    matrix, finer = lists.to_scipy(), parts.astype(np.int64) << 32

    def work(part: int) -> None:
        nodes = order[bounds[part] : bounds[part + 1]]
        inside = Adjacency.from_scipy(matrix[nodes][:, nodes])
        if len(inside.indices):
            finer[nodes] += louvain(inside, streams.generator(seed, part))

    threads.run_chunks(work, large.tolist(), "Seeding roles")
    return np.unique(finer, return_inverse=True)[1].astype(np.int32)


def _merge(lists: Adjacency, parts: Nodes, roles: int) -> Nodes:
    """Join the larger parts by the density of the links between them; the rest follow links."""
    volume = np.bincount(parts, lists.degree)
    ends = np.repeat(parts, lists.degree), parts[lists.indices]
    between = sparse.csr_array((np.ones(len(ends[0])), ends), shape=(len(volume),) * 2)
    by_volume = np.argsort(-volume, kind="stable")
    sizeable = (volume >= volume.sum() / roles / _PARTS_PER_ROLE**2).sum()
    major = by_volume[: min(max(sizeable, roles), _PARTS_PER_ROLE * roles)]
    joined = np.arange(len(major))
    if len(major) > roles:
        density = between[major][:, major].toarray() / np.outer(volume[major], volume[major]).clip(
            1
        )
        distance = squareform(density.max() - density, checks=False)
        joined = hierarchy.cut_tree(hierarchy.linkage(distance, "average"), roles).ravel()
    shape = len(major), roles
    spread = 1 / np.bincount(joined, volume[major])[joined].clip(1)
    pull = between[:, major] @ sparse.csr_array((spread, (np.arange(len(major)), joined)), shape)
    role = np.empty(len(volume), np.int32)
    role[by_volume] = np.arange(len(volume)) % roles
    role = np.where(np.diff(pull.indptr) > 0, pull.argmax(axis=1), role).astype(np.int32)
    role[major] = joined
    return role[parts]


def first_gamma(
    lists: Adjacency, seeds: Nodes, alpha: Floats, mass: Floats, own: float, even: float
) -> Singles:
    """Divide each node's ``mass``: a share ``own`` to its seed, a share ``even`` to all roles
    alike, and the rest to its neighbours' seeds."""
    roles, degree = len(alpha), lists.degree
    gamma = np.empty((len(seeds), roles), np.float32)

    def work(span: slice) -> None:
        rows = np.arange(span.stop - span.start)
        near = seeds[lists.indices[lists.indptr[span.start] : lists.indptr[span.stop]]]
        each = (1 - own - even) * mass[span] / degree[span].clip(1)
        cells = np.repeat(rows * roles, degree[span]) + near
        block = gamma[span]
        np.add(alpha, (even / roles * mass[span])[:, None], out=block)
        np.add.at(block.ravel(), cells, np.repeat(each, degree[span]).astype(np.float32))
        block[rows, seeds[span]] += own * mass[span]

    threads.run_chunks(work, row_spans(gamma), "Seeding roles")
    return gamma


def spectral_seeds(graph: Graph, roles: int, seed: int) -> Nodes:
    """A role for each node, shared with nodes that link alike: k-means on singular vectors."""
    rng, matrix = streams.generator(seed, "spectral"), graph.adjacency("out").to_scipy(np.float64)
    left, right = (
        sparse.diags_array((degree + degree.mean()) ** -0.5)
        for degree in (matrix.sum(axis=1), matrix.sum(axis=0))
    )
    matrix = left @ matrix @ right
    basis = rng.standard_normal((graph.n_nodes, min(roles, _MOST_DIMENSIONS)))
    for _ in range(_POWER_STEPS):
        basis = linalg.lu(matrix.T @ (matrix @ basis), permute_l=True)[0]
    sending = matrix @ linalg.qr(basis, mode="economic")[0]
    points = np.hstack([sending, matrix.T @ sending])
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12)
    centres, nearest = [], np.full(len(points), 4.0)
    for _ in range(roles):  # k-means++, with the best of a few tries
        tries = points[rng.choice(len(points), 4, p=nearest / nearest.sum())]
        gaps = np.minimum(nearest, 2 - 2 * tries @ points.T).clip(1e-12)
        best = gaps.sum(axis=1).argmin()
        centres.append(tries[best])
        nearest = gaps[best]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        return vq.kmeans2(points, np.array(centres), minit="matrix")[1].astype(np.int32)
