"""MedLFRM's variational posterior, and its batch and stochastic passes."""

import numpy as np
from scipy.special import entr

from linkwise import threads
from linkwise.arrays import Floats, Nodes
from linkwise.families.latent_features._calibration import CALIBRATION_PAIRS, hinge_calibration
from linkwise.families.latent_features._gains import Incidence, Sheet, Tables
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._means import update_means
from linkwise.families.latent_features._pairs import Batches, Pairs
from linkwise.families.latent_features._start import start
from linkwise.families.latent_features._sticks import Sticks
from linkwise.families.latent_features._svm import Svm
from linkwise.families.latent_features._weights import LINEAR_VARIANCE
from linkwise.predictor import State

_SOLVER_STEPS = 10
_NODE_BATCHES = 3
_PAIRS_PER_NODE = 1024
_PAIRS_PER_SVM = 40_000
_NODES_PER_CHUNK = 512
_DELAY, _DECAY = 10, 0.6
_PRIOR_COUNT, _PRIOR_DEGREES, _PRIOR_SQUARES = 10.0, 1.0, 0.1
"""BayesMedLFRM's normal-gamma hyperprior: n0, nu0 and S0. Its mean is 0."""


class Posterior:
    """q(Z), q(nu) and the mean of q(W), which minimise KL(q || prior) + the hinge losses."""

    def __init__(
        self, pairs: Pairs, k: int, loss: Loss, alpha: float, bayes: bool, codes: bool,
        rng: np.random.Generator,
    ) -> None:  # fmt: skip
        self.loss, self.alpha, self.bayes, self.rng = loss, alpha, bayes, rng
        z, weights = start(pairs, k, loss, rng, codes=codes)
        order = np.argsort(-z.sum(axis=0), kind="stable")
        weights.select(order)
        self.psi, self.matrix, self.linear = z.take(order, axis=1), weights.matrix, weights.linear
        self.centre, self.precision = 0.0, 1.0
        self.train_on(pairs)
        self._judged = Batches(pairs, CALIBRATION_PAIRS).draw(rng)
        self.sticks = Sticks(np.full(z.shape[1], alpha), np.ones(z.shape[1]))
        owners = self._owners()
        for _ in range(20):
            self.sticks = self.sticks.updated(owners, len(z), alpha)

    def train_on(self, pairs: Pairs) -> None:
        self.pairs, self.lists = pairs, Incidence.of(pairs)
        self.batches = Batches(pairs, _PAIRS_PER_SVM)

    def batch_pass(self) -> float:
        """Update the means, the sticks and the weights from every pair. Gives the objective."""
        nodes = np.arange(len(self.psi), dtype=np.int32)
        self._update_means(nodes, 1.0, at_once=True)
        self.sticks = self.sticks.updated(self._owners(), len(nodes), self.alpha)
        svm = Svm(self.pairs, 1.0, self.psi, self.loss)
        old = self.matrix, self.linear
        new = svm.solve(*old, self.centre, self.precision, _SOLVER_STEPS)
        values = [svm.hinges(*weights) + self._penalty(*weights) for weights in (old, new)]
        self.matrix, self.linear = new if values[1] < values[0] else old
        objective = min(values) + self._divergence()
        self._update_hyperprior()
        return objective

    def stochastic_pass(self, number: int) -> float:
        """Blend in updates from batches of nodes and pairs. Gives an estimate of the objective."""
        n, rate = len(self.psi), (1 + number / _DELAY) ** -_DECAY
        for drawn in np.array_split(self.rng.permutation(n), min(_NODE_BATCHES, n)):
            nodes = np.sort(drawn).astype(np.int32)
            self._update_means(nodes, rate, at_once=False)
            owners = self.psi[nodes].mean(axis=0, dtype=np.float64) * n
            sticks = self.sticks.updated(owners, n, self.alpha)
            self.sticks = Sticks(*_blend(np.array(self.sticks), np.array(sticks), rate))
            svm = Svm(*self.batches.draw(self.rng), self.psi, self.loss)
            new = svm.solve(self.matrix, self.linear, self.centre, self.precision, _SOLVER_STEPS)
            self.matrix = _blend(self.matrix, new[0], rate / _NODE_BATCHES)
            self.linear = _blend(self.linear, new[1], rate / _NODE_BATCHES)
        hinges = Svm(*self._judged, self.psi, self.loss).hinges(self.matrix, self.linear)
        objective = hinges + self._penalty(self.matrix, self.linear) + self._divergence()
        self._update_hyperprior()
        return objective

    def in_use(self) -> int:
        """The features that some node owns more likely than not."""
        return int((self.psi.max(axis=0) > 0.5).sum())

    def state(self) -> State:
        judged, stands_for = self._judged
        scores = Svm(judged, stands_for, self.psi, self.loss).scores(self.matrix, self.linear)
        state: State = {"means": self.psi, "weights": self.matrix, "linear": self.linear}
        return state | hinge_calibration(scores, judged, stands_for)

    def _update_means(self, nodes: Nodes, rate: float, *, at_once: bool) -> None:
        """Unless ``at_once``, the nodes see each other as they were, so threads can share them."""
        tables = Tables.of(self.pairs, self.psi, self.matrix, self.linear)
        odds, key = np.subtract(*self.sticks.log_chances()), int(self.rng.integers(1 << 63))
        most = int(np.diff(self.lists.indptr).max()) if at_once else _PAIRS_PER_NODE

        def work(span: slice) -> None:
            scratch = np.empty((2, most), np.int32), Sheet.room(most, len(odds))
            update_means(
                nodes[span], self.psi, odds, self.lists, tables, self.loss, rate, key, at_once,
                *scratch,
            )  # fmt: skip

        size = len(nodes) if at_once else _NODES_PER_CHUNK
        threads.run_chunks(work, threads.spans(len(nodes), size), "Updating features")

    def _update_hyperprior(self) -> None:
        """E[mu] and E[tau] of the normal-gamma prior that all entries of W share."""
        if self.bayes:
            count, mean = self.matrix.size, self.matrix.mean()
            squares = count * self.matrix.var() + (count - 1) / self.precision
            squares += _PRIOR_SQUARES + count * _PRIOR_COUNT * mean**2 / (count + _PRIOR_COUNT)
            self.centre = count * mean / (count + _PRIOR_COUNT)
            self.precision = (_PRIOR_DEGREES + count) / squares

    def _owners(self) -> Floats:
        return self.psi.sum(axis=0, dtype=np.float64)

    def _penalty(self, matrix: Floats, linear: Floats) -> float:
        squares = self.precision * ((matrix - self.centre) ** 2).sum()
        return float(squares + (linear**2).sum() / LINEAR_VARIANCE) / 2

    def _divergence(self) -> float:
        def entropy(span: slice) -> float:
            return (entr(self.psi[span]) + entr(1 - self.psi[span])).sum(dtype=np.float64)

        entropies = threads.run_chunks(entropy, threads.spans(len(self.psi), 1 << 14), "Measuring")
        return self.sticks.divergence(self._owners(), len(self.psi), self.alpha) - sum(entropies)


def _blend(old: Floats, new: Floats, rate: float) -> Floats:
    return old + rate * (new - old)
