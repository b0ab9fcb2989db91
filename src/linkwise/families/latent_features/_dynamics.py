"""DRIFT's chain. Row ``i * periods + t`` of Z holds the features of node i in period t."""

import math
from dataclasses import dataclass, field

import numpy as np

from linkwise import threads
from linkwise.arrays import Floats, Offsets, Singles, f32, i64
from linkwise.compiling import kernel
from linkwise.families.latent_features._chain import Chain
from linkwise.families.latent_features._gains import (
    Incidence,
    Sheet,
    Tables,
    energy,
    gather,
    padded,
    publish,
    shift,
)
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._transposing import TILE
from linkwise.predictor import State

STAY_PRIOR = 3.0, 1.0
"""The beta prior of b_k."""
ALPHA_PRIOR = 3.0, 1.0
"""The shape and rate of the gamma prior of alpha."""
_ROWS_PER_CHUNK = 1 << 13


@dataclass
class DriftChain(Chain):
    """A feature switches on with the chance a_k ~ Beta(alpha / K, 1), and stays on with b_k."""

    periods: int
    switching: Floats = field(init=False)
    """a_k and b_k of each feature."""
    drawn_alpha: float = ALPHA_PRIOR[0]

    def draw_features(self) -> None:
        self.draw_switching()
        (rows, k), periods, tables = self.z.shape, self.periods, self.tables()
        columns = TILE * periods + int(np.diff(self.lists.indptr[::periods]).max())
        scratch = Sheet.room(columns, k), np.zeros(periods + 1, np.int64), np.empty(periods)
        for span in threads.spans(rows // periods, 1 + _ROWS_PER_CHUNK // periods):
            threads.checkpoint()
            uniforms = self.rng.random((span.stop - span.start, k, periods))
            _draw_histories(
                span.start,
                uniforms,
                self.z,
                self.switching,
                self.lists,
                tables,
                self.loss,
                *scratch,
            )

    def draw_switching(self) -> None:
        k, rng = self.z.shape[1], self.rng
        z = self.z.reshape(-1, self.periods, k) != 0
        on, was_on = z.sum(axis=(0, 1)), z[:, :-1].sum(axis=(0, 1))
        stayed = (z[:, 1:] & z[:, :-1]).sum(axis=(0, 1))
        began = on - stayed
        # In logarithms, since a_k of an empty feature is often too small for a float.
        shape = began + (self.alpha or self.drawn_alpha) / k
        log_on = np.log(rng.gamma(shape + 1)) - rng.exponential(size=k) / shape
        log_off = np.log(rng.gamma(1 + len(self.z) - was_on - began))
        log_begin = log_on - np.logaddexp(log_on, log_off)
        stay = rng.beta(STAY_PRIOR[0] + stayed, STAY_PRIOR[1] + was_on - stayed)
        self.switching = np.column_stack([np.exp(log_begin), stay])
        self.drawn_alpha = rng.gamma(ALPHA_PRIOR[0] + k) / (ALPHA_PRIOR[1] - log_begin.mean())

    def n_features(self) -> int:
        return int(self.z.any(axis=0).sum())

    def extras(self) -> State:
        return {"switching": self.switching}


@kernel
def _draw_histories(
    first: int, uniforms: Floats, z: Singles, switching: Floats, lists: Incidence, tables: Tables,
    loss: Loss, sheet: Sheet, bounds: Offsets, filtered: Floats,
) -> None:  # fmt: skip
    """Draw each feature's history at each node by forward filtering and backward sampling."""
    periods, indptr = len(filtered), lists.indptr
    for node in range(first, first + len(uniforms)):
        row = node * periods
        for t in range(periods):
            bounds[t + 1] = bounds[t] + padded(indptr[row + t + 1] - indptr[row + t])
        width = bounds[periods]
        for t in range(periods):
            start, stop = indptr[row + t], indptr[row + t + 1]
            codes, pair = lists.codes[start:stop], lists.pair[start:stop]
            gather(codes, pair, z[row + t], tables, loss, sheet, bounds[t], width)
        for k in range(len(switching)):
            begin, stay, on = switching[k, 0], switching[k, 1], 0.0
            for t in range(periods):
                own, start, stop = z[row + t, k], bounds[t], bounds[t + 1]
                harm = energy(sheet, k * width, start, stop, f32(1 - own), loss)
                harm -= energy(sheet, k * width, start, stop, f32(-own), loss)
                on = begin + (stay - begin) * on
                on = filtered[t] = on / (on + (1 - on) * math.exp(min(max(harm, -30.0), 300.0)))
            from_off = from_on = 1.0
            for t in range(periods - 1, -1, -1):
                on, off = filtered[t] * from_on, (1 - filtered[t]) * from_off
                drawn = uniforms[node - first, k, t] * (on + off) < on
                from_off, from_on = (begin, stay) if drawn else (1 - begin, 1 - stay)
                step = f32(i64(drawn) - z[row + t, k])
                if step:
                    shift(sheet, k * width, bounds[t], bounds[t + 1], step)
                    publish(tables, row + t, k, step)
                    z[row + t, k] += step
