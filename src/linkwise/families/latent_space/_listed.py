"""What a table of pair attributes adds to the stochastic fit, and to its scores and lists.

Such attributes are no inner product of two nodes' vectors, so they stand beside one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkwise.arrays import Array, Floats, Nodes
from linkwise.families._row_scorer import merged
from linkwise.families.latent_space._attributes import Attributes
from linkwise.families.latent_space._descent import Form, Sample, in_chunks
from linkwise.graph import Adjacency
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Scorer, State


@dataclass
class Listed:
    """Another form, plus the table's terms."""

    form: Form
    attributes: Attributes

    def forward(self, state: State, sample: Sample) -> tuple[Floats, Callable[[Floats], State]]:
        predictors, inner = self.form.forward(state, sample)
        known, (sources, targets) = self.attributes, sample[:2]
        if not known.table.names:
            return predictors, inner
        x = np.vstack(in_chunks(lambda s: known.given(sources[s], targets[s]), len(sources)))

        def backward(slopes: Floats) -> State:
            gradient = inner(slopes)
            gradient["coefficients"][known.listed] += slopes @ x
            return gradient

        return predictors + x @ state["coefficients"][known.listed], backward

    def constrain(self, state: State) -> None:
        self.form.constrain(state)


class PredictorScorer(Scorer):
    """``link`` of another scorer's predictor plus the table's terms.

    A list merges the pairs of the table with the best of all others.
    """

    def __init__(
        self, inner: Scorer, known: Attributes, state: State, link: Callable[[Floats], Floats]
    ) -> None:
        self.inner, self._table, self._link = inner, known.table, link
        self._weights = state["coefficients"][known.listed]
        self.sources_per_chunk = inner.sources_per_chunk
        self.most_scanned_pairs = inner.most_scanned_pairs
        self._masks: tuple[Mask, Mask] | None = None

    def embedding(self) -> Array | None:
        return self.inner.embedding()

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        terms = (self._table.of(sources, targets) * self._weights).sum(axis=1)
        return self._link(self.inner.pairs(sources, targets) + terms)

    def prepare_lists(self) -> None:
        self.inner.prepare_lists()
        self._listed = self._table.lists()
        self._rows = self._listed.to_scipy()

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        if not self._table.names:
            counts, targets, scores = self.inner.candidates(sources, k, mask)
            return Lists(counts, targets, self._link(scores))
        own = self._rows[sources]
        others = self.inner.candidates(sources, k, self._widened(mask))
        counts, targets = merged(others, Lists(np.diff(own.indptr), own.indices, own.data))
        return Lists(counts, targets, self.pairs(np.repeat(sources, counts), targets))

    def _widened(self, mask: Mask) -> Mask:
        """The mask with the table's pairs barred too. All chunks of a request share one."""
        masks = self._masks
        if masks is None or masks[0] is not mask:
            barred = Adjacency(mask.indptr, mask.indices, len(mask.allowed)) + self._listed
            masks = self._masks = mask, Mask(barred.indptr, barred.indices, mask.allowed)
        return masks[1]
