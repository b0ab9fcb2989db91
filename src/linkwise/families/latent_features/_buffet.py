"""Moves on the features Z under the Indian buffet process. The auxiliaries are integrated out."""

import math

import numpy as np

from linkwise import threads
from linkwise.arrays import Floats, Offsets, Singles, f32, i64
from linkwise.compiling import kernel
from linkwise.families.latent_features._gains import (
    Incidence,
    Sheet,
    Tables,
    as_views,
    energy,
    gather,
    padded,
    publish,
    shift,
)
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Pairs
from linkwise.families.latent_features._weights import Weights

_NODES_PER_CHUNK = 1 << 13


def draw_shared(
    z: Singles, lists: Incidence, tables: Tables, loss: Loss, rng: np.random.Generator
) -> None:
    """A Gibbs draw of each z_ik whose feature has an owner other than i."""
    owners = np.count_nonzero(z, axis=0).astype(np.int64)
    sheet = Sheet.room(int(np.diff(lists.indptr).max()), z.shape[1])
    for span in threads.spans(len(z), _NODES_PER_CHUNK):
        threads.checkpoint()
        _draw_nodes(span.start, rng.random(z[span].shape), z, owners, lists, tables, loss, sheet)


@kernel
def _draw_nodes(
    first: int, uniforms: Floats, z: Singles, owners: Offsets, lists: Incidence, tables: Tables,
    loss: Loss, sheet: Sheet,
) -> None:  # fmt: skip
    n, zero = len(z), i64(0)
    for node in range(first, first + len(uniforms)):
        start, stop = lists.indptr[node], lists.indptr[node + 1]
        codes, pair, width = lists.codes[start:stop], lists.pair[start:stop], padded(stop - start)
        gather(codes, pair, z[node], tables, loss, sheet, zero, width)
        now = energy(sheet, zero, zero, width, f32(0), loss) if len(owners) else f32(0)
        for k in range(len(owners)):
            others = owners[k] - i64(z[node, k])
            if not others:
                continue
            step = f32(1 - 2 * z[node, k])
            flipped = energy(sheet, k * width, zero, width, step, loss)
            against = (n - others) / others if step > 0 else others / (n - others)
            if uniforms[node - first, k] * (1 + against * math.exp(flipped - now)) < 1:
                shift(sheet, k * width, zero, width, step)
                publish(tables, node, k, step)
                z[node, k] += step
                owners[k] += i64(step)
                now = flipped


def draw_singletons(
    z: Singles, weights: Weights, pairs: Pairs, lists: Incidence, loss: Loss, alpha: float,
    most: int, rng: np.random.Generator,
) -> Singles:  # fmt: skip
    """Births and deaths. Gives the new Z, with its features in random order.

    Each node proposes to swap the features that it alone owns for Poisson(alpha / N) new ones with
    weights from the prior, so the Metropolis ratio is that of the likelihoods.
    """
    n, old = z.shape
    single = np.flatnonzero(np.count_nonzero(z, axis=0) == 1)
    owner = z[:, single].argmax(axis=0)
    parent = rng.integers(n, size=rng.poisson(alpha))
    matrix = weights.from_prior(old + len(parent), rng)
    matrix[:, :old, :old] = weights.matrix
    views, weights.matrix = as_views(matrix, weights.symmetric), matrix
    z = np.hstack([z, np.zeros((n, len(parent)), np.float32)])
    alive = np.arange(z.shape[1]) < old
    for node in np.union1d(owner, parent):
        dying, born = single[owner == node], old + np.flatnonzero(parent == node)
        if alive.sum() - len(dying) + len(born) > most:
            continue
        rows = z[[node, node]]
        rows[1, dying], rows[1, born] = 0, 1
        entries = slice(*lists.indptr[node : node + 2])
        (view, other), own = (
            np.divmod(lists.codes[entries] >> 1, n),
            pairs.take(lists.pair[entries]),
        )
        scores = np.einsum("ekc,ek->ce", (views @ rows.T)[view], z[other])
        scores += weights.linear[own.relation, 0] + own.attribute_term(weights.linear)
        before, after = loss.energy(scores, own.linked).sum(axis=1)
        if after - before < rng.exponential():
            z[node], alive[dying], alive[born] = rows[1], False, True
    # A fixed scan is exact only if a feature's place says nothing about its age.
    order = rng.permutation(np.flatnonzero(alive))
    weights.select(order)
    return z.take(order, axis=1)
