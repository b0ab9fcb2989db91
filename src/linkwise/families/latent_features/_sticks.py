"""The truncated stick-breaking prior: nu_k ~ Beta(alpha, 1), z_ik ~ Bernoulli(nu_1 ... nu_k)."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, digamma

from linkwise.arrays import Floats


class Sticks(NamedTuple):
    """q(nu_k) = Beta(first[k], second[k])."""

    first: Floats
    second: Floats

    def log_chances(self) -> tuple[Floats, Floats]:
        """E log pi_k, and a lower bound on E log(1 - pi_k) (Doshi-Velez and others 2009)."""
        on, breaks = self._logs()
        return on, np.logaddexp.accumulate(breaks)

    def updated(self, owners: Floats, n: int, alpha: float) -> "Sticks":
        """The best sticks for these expected counts of owners, with the bound as it stands."""
        _, breaks = self._logs()
        shares = np.tril(np.exp(np.minimum(breaks - self.log_chances()[1][:, None], 0)))
        second = (n - owners) @ shares
        return Sticks(alpha + _tail_sums(owners) + _tail_sums(second) - second, 1 + second)

    def divergence(self, owners: Floats, n: int, alpha: float) -> float:
        """KL(q(nu) || prior) - E log p(Z | nu)."""
        first, second = self
        both, (on, off) = digamma(first + second), self.log_chances()
        own = (first - alpha) * (digamma(first) - both) + (second - 1) * (digamma(second) - both)
        own -= betaln(first, second) + np.log(alpha)
        return float(own.sum() - owners @ on - (n - owners) @ off)

    def _logs(self) -> tuple[Floats, Floats]:
        both = digamma(self.first + self.second)
        whole = digamma(self.first) - both
        on = np.cumsum(whole)
        return on, on - whole + digamma(self.second) - both


def _tail_sums(values: Floats) -> Floats:
    return np.cumsum(values[::-1])[::-1]
