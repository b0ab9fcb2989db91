"""The top level of the hierarchical Dirichlet process, and the moves that prune communities.

Community k has a weight w_k from a stick-breaking prior, and alpha_k = concentration * w_k.
"""

from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from linkwise import streams, threads
from linkwise.arrays import Array, Flags, Floats
from linkwise.families.mixed_membership._dirichlet import (
    Memberships,
    expected_log,
    mean,
    row_spans,
    shares,
)
from linkwise.families.mixed_membership._pairs import LINK, NON_LINK, Pairs
from linkwise.families.mixed_membership._variational import Fit

_PASSES_BETWEEN = 2
_ALLOWANCE = 1.0
"""The loss in held-out log chance that one community fewer is worth."""


def stick_weights(
    alpha: Floats, logs: Floats, n: int, concentration: float, stick: float
) -> Floats:
    """concentration * w at the mode, from the sums of E log theta. The last is the unused rest."""

    def loss(free: Floats) -> tuple[float, Floats]:
        a = concentration * special.softmax(free)
        value = a @ logs - n * special.gammaln(a).sum() + (stick - 1) * np.log(a[-1])
        slope = a * (logs - n * special.digamma(a))
        slope[-1] += stick - 1
        return -value / n, (a / concentration * slope.sum() - slope) / n

    found = optimize.minimize(loss, np.log(alpha), jac=True, method="L-BFGS-B")
    return concentration * special.softmax(found.x)


class PrunedPairs(Pairs):
    def __init__(self, *arguments: Any, stick: float) -> None:
        super().__init__(*arguments)
        self._stick, self._due = stick, _PASSES_BETWEEN
        self.rest = 0.01
        """The prior weight of all the communities that are not in use."""

    def revise(self, fit: Fit) -> None:
        self.stratify(fit.members.gamma)
        self._weigh(fit)
        if fit.passes >= self._due and not self._prune(fit):
            self._due = fit.passes + _PASSES_BETWEEN

    def _weigh(self, fit: Fit) -> None:
        gamma, alpha = fit.members.gamma, np.append(self.alpha, self.rest)

        def work(span: slice) -> Floats:
            return expected_log(np.insert(gamma[span], len(self.alpha), self.rest, 1)).sum(axis=0)

        logs = np.sum(threads.run_chunks(work, row_spans(gamma), "Weighing roles"), axis=0)
        alpha = stick_weights(alpha, logs, len(gamma), alpha.sum(), self._stick)
        self.alpha, self.rest = alpha[:-1], alpha[-1]

    def _prune(self, fit: Fit) -> bool:
        """Try merging the communities in pairs, and keep the merges that do not harm the held-out
        links. True if there were any."""
        if len(self.alpha) == 1:
            return False
        fit.fit_tables()
        theta, links = shares(fit.members.gamma, self.alpha), self._watched[LINK]
        into = self._partners(theta, streams.generator(fit.schedule.seed, "merges", fit.passes))
        blame = theta[links.source] * theta[links.target] * mean(self.eta[0])[:, LINK]
        allowance = np.full(len(into), _ALLOWANCE)
        if self.graph.adjacency().contains(links.source, links.target).all():
            allowance += 2 * theta.sum(axis=0)  # Training links favour every split.
        saved, before = (fit.members, self.alpha, self.eta), self.chances(fit.members.gamma, links)

        def attempt(chosen: Flags) -> tuple[Floats, sparse.csr_array]:
            fit.members, self.alpha, self.eta = saved
            pool = self._merge(fit, np.where(chosen, into, np.arange(len(into))))
            return np.log(self.chances(fit.members.gamma, links) / before), pool

        # All merges are tried at once. A link's change counts for the communities that explain
        # it, before or after. Those that pass are then checked together.
        leaving = into != np.arange(len(into))
        change, pool = attempt(leaving)
        pooled = theta @ pool
        blame = (
            blame @ pool + pooled[links.source] * pooled[links.target] * mean(self.eta[0])[:, LINK]
        )
        gains = (change / blame.sum(axis=1).clip(1e-12)) @ blame
        leaving &= pool @ gains + allowance > 0
        kept = leaving.any() and attempt(leaving)[0].sum() + allowance[leaving].sum() > 0
        if not kept:
            fit.members, self.alpha, self.eta = saved
        self.set_prior()
        self.stratify(fit.members.gamma)
        return bool(kept)

    def _partners(self, theta: sparse.csr_array, rng: np.random.Generator) -> Array:
        """For each community itself, or one that it may join: pairs, the most entwined first."""
        links = (theta.T @ (self.graph.adjacency().to_scipy() @ theta)).toarray()
        volume, into = links.sum(axis=1) + 1e-9, np.arange(len(links))
        g, h = np.triu_indices(len(links), 1)
        free = np.ones(len(links), np.bool_)
        # The noise lets a community that was refused one partner meet the next.
        entwined = (links[g, h] + 1e-9) / (volume[g] * volume[h]) * rng.uniform(0.25, 1, len(g))
        for pair in np.argsort(-entwined, kind="stable"):
            if free[g[pair]] and free[h[pair]]:
                free[g[pair]] = free[h[pair]] = False
                into[h[pair]] = g[pair]
        return into

    def _merge(self, fit: Fit, into: Array) -> sparse.csr_array:
        """Pool the communities' counts and weights. Gives the matrix that pools them."""
        new = np.unique(into, return_inverse=True)[1]
        pool = sparse.csr_array((np.ones(len(new), np.float32), (np.arange(len(new)), new)))
        counts = (fit.members.gamma - self.alpha.astype(np.float32)).clip(0) @ pool
        self.alpha = self.alpha @ pool * (pool.shape[1] / pool.shape[0])
        fit.members = Memberships.of(np.add(counts, self.alpha, dtype=np.float32, order="C"))
        # A merged community spreads its links over more pairs, which updates would learn slowly.
        table, merged = pool.T @ self.eta[0], pool.sum(axis=0) > 1
        table[merged, NON_LINK] = (fit.members.totals**2 / 2 - table[:, LINK])[merged].clip(1)
        self.eta = [table, *(other.copy() for other in self.eta[1:])]
        self.set_prior()
        fit.fit_tables()
        return pool
