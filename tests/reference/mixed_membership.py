"""The mixed-membership models by enumeration: every motif or pair, and every choice of roles."""

import itertools
import math
from collections import Counter

import numpy as np
from scipy.special import digamma, gammaln
from scipy.stats import dirichlet


def expected_log(parameters):
    parameters = np.asarray(parameters, float)
    return digamma(parameters) - digamma(parameters.sum(axis=-1, keepdims=True))


def divergence(parameters, prior):
    """Summed over rows, as minus the entropy minus the expected log prior."""
    total = 0.0
    for row in np.reshape(parameters, (-1, np.shape(parameters)[-1])).astype(float):
        each = np.broadcast_to(prior, row.shape)
        normaliser = gammaln(each.sum()) - gammaln(each).sum()
        total -= dirichlet.entropy(row) + normaliser + (each - 1) @ expected_log(row)
    return total


def motifs(graph, delta=None):
    """(nodes, centre or None if closed, chance of being kept) for a networkx graph."""

    def kept(node):
        return min(1, math.comb(delta, 2) / math.comb(graph.degree[node], 2)) if delta else 1

    for nodes in itertools.combinations(sorted(graph), 3):
        centres = [u for u in nodes if all(graph.has_edge(u, v) for v in nodes if v != u)]
        if centres:
            chance = 1 - math.prod(1 - kept(u) for u in centres)
            yield nodes, nodes.index(centres[0]) if len(centres) == 1 else None, chance


def entry(roles, centre):
    """The table, the cell and the divisor of a motif with these roles."""
    major, times = Counter(roles).most_common(1)[0]
    if times == 2:
        outcome = 2 if centre is None else int(roles[centre] != major)
        return 1, (major, outcome), 2 if outcome == 0 else 1
    outcome, divisor = (1, 1) if centre is None else (0, 3)
    return (0, (major, outcome), divisor) if times == 3 else (2, (outcome,), divisor)


def joint(weights, tables, centre):
    """a_x b_y c_z w(x, y, z) for all roles."""
    q = np.einsum("x,y,z->xyz", *weights)
    for roles in np.ndindex(q.shape):
        table, cell, divisor = entry(roles, centre)
        q[roles] *= tables[table][cell] / divisor
    return q


def triangular_sweep(graph, delta, gamma, eta):
    """The expected counts of roles and of outcomes, and the sum of log Z."""
    a, tables = np.exp(expected_log(gamma)), [np.exp(expected_log(table)) for table in eta]
    counts, outcomes, log_z = np.zeros(gamma.shape), [np.zeros_like(t) for t in eta], 0.0
    for nodes, centre, chance in motifs(graph, delta):
        q = joint(a[list(nodes)], tables, centre)
        log_z += chance * np.log(q.sum())
        q *= chance / q.sum()
        for roles in np.ndindex(q.shape):
            counts[nodes, roles] += q[roles]
            table, cell, _ = entry(roles, centre)
            outcomes[table][cell] += q[roles]
    return counts, outcomes, log_z


def pair_sweep(pairs, gamma, factors):
    """Likewise for (i, j, outcome) pairs, with a full matrix of factors for each outcome."""
    a = np.exp(expected_log(gamma))
    counts, outcomes, log_z = np.zeros(gamma.shape), np.zeros_like(factors), 0.0
    for i, j, outcome in pairs:
        q = np.outer(a[i], a[j]) * factors[outcome]
        log_z += np.log(q.sum())
        q /= q.sum()
        counts[i] += q.sum(axis=1)
        counts[j] += q.sum(axis=0)
        outcomes[outcome] += q
    return counts, outcomes, log_z


def mmtm_log_joint(nodes, closed, roles, shape, alpha, smoothing):
    """log p(motifs, roles) of the full triangular model, up to a constant. Centres come first."""
    counts, cells, total = np.zeros(shape), {}, 0.0
    np.add.at(counts, (nodes, roles), 1)
    for triple, shut in zip(roles.tolist(), closed, strict=True):
        cells.setdefault(tuple(sorted(triple)), Counter())["closed" if shut else triple[0]] += 1
        total -= 0 if shut else math.log(triple.count(triple[0]))
    for triple, seen in cells.items():
        prior = (len(set(triple)) + 1) * smoothing
        total += gammaln(prior) - gammaln(prior + seen.total())
        total += sum(gammaln(smoothing + n) - gammaln(smoothing) for n in seen.values())
    return total + gammaln(counts + alpha).sum()


def overlapping_nmi(first, second, n):
    """For two lists of sets of nodes."""

    def h(*sizes):
        return -sum(size / n * math.log(size / n) for size in sizes if size)

    def unexplained(x, others):
        own = best = h(len(x), n - len(x))
        for y in others:
            agree, differ = h(len(x & y), n - len(x | y)), h(len(x - y), len(y - x))
            if agree > differ:
                best = min(best, agree + differ - h(len(y), n - len(y)))
        return best / own

    sides = (first, second), (second, first)
    return 1 - sum(np.mean([unexplained(x, b) for x in a]) for a, b in sides) / 2
