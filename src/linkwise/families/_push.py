"""Entries of R = (I - M)^-1 from local pushes at both ends, at a cost that is free of graph size.

Pushing from u leaves an estimate p of its row and a residual r = e_u - p (I - M). With q, s the
same for v's column, R[u, v] = p[v] + r.q + r R s. The last term is a product of two residuals.
It is dropped or, for a walk, taken as if both had spread over their whole component. If M is
symmetric, so is the result.
"""

import numpy as np

from linkwise import threads
from linkwise.arrays import Floats, Nodes, Offsets, Singles, i64, u32, u64
from linkwise.compiling import kernel
from linkwise.families._arcs import components, inverse
from linkwise.families._series import Series, row_sums
from linkwise.families._sketch_scorer import ShortlistScorer, Sketches, Store
from linkwise.graph import Adjacency
from linkwise.kernels.lanes import LANES, Matrix, multiply, panels
from linkwise.kernels.selection import Lists, Mask
from linkwise.kernels.tally import Tally, add, clear, list_best, spread, value_at

_LINKS_PER_NODE = 16
"""The nodes that push may have this many links on average."""
_COOLING = 0.4
_SETTLING_SWEEPS = 2
_MOST_SWEEPS = 60
_HUBS, _HUB_STEPS = 2 * LANES, 12


class PushScorer(ShortlistScorer):
    sources_per_chunk = 512

    def __init__(self, series: Series, effort: int) -> None:
        super().__init__(series.step.n_rows, series.symmetric)
        self._step, self._left, self._right = Matrix.of(series.step), series.left, series.right
        self._rows = self._columns = _Pushes(series.step, series, effort)
        if not series.symmetric:
            self._columns = _Pushes(series.step.transpose(), series, effort)
        self._parts = components(series.step) if series.mixes else np.zeros(self.n, np.int32)
        pooled = self._parts * series.symmetric
        self._shares = inverse(np.bincount(pooled, series.right * self._rows.visits))[pooled]

    def entries(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        """The entries of R for :meth:`runs`."""
        scores, rows, columns = np.empty(len(targets)), self._rows, self._columns
        tallies = Tally.room(self.n), Tally.room(self.n)
        _meet(
            self._step,
            rows.of(roots),
            columns.of(targets),
            roots,
            bounds,
            targets,
            *tallies,
            scores,
        )
        sources = np.repeat(roots, np.diff(bounds))
        mixed = rows.unspent[sources] * columns.unspent[targets] * self._shares[sources]
        return scores + mixed * (self._parts[sources] == self._parts[targets])

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        sources = np.repeat(roots, np.diff(bounds))
        factors = self._left[sources] * self._right[targets]
        if self.symmetric:
            factors += self._left[targets] * self._right[sources]
        return self.entries(roots, bounds, targets) * factors

    def prepare_lists(self) -> None:
        """Hubs gather walks from far beyond a push, so the shortlist reads their columns."""
        n, step = self.n, self._step
        popularity = np.bincount(step.indices, step.values, n) * self._right
        self._hubs = np.argsort(-popularity, kind="stable")[:_HUBS].astype(np.int32)

        def columns(span: slice) -> Singles:
            latest, spare = panels(2, n)
            for _ in range(_HUB_STEPS):
                multiply(step, latest, 1.0, 0.0, spare)
                spare[self._hubs[span], np.arange(span.stop - span.start)] += 1
                latest, spare = spare, latest
            return latest.astype(np.float32)

        parts = threads.run_chunks(columns, threads.spans(len(self._hubs), LANES), "Walking")
        self._hub_columns = np.hstack(parts)

    def shortlist(self, sources: Nodes, length: int, mask: Mask) -> tuple[Offsets, Nodes]:
        out = Lists.room(len(sources), length)
        _shortlist(
            self._step, self._rows.of(sources), self._left, self._right, self.symmetric,
            self._hubs, self._hub_columns, sources, length, mask, Tally.room(self.n), out,
        )  # fmt: skip
        return out.trimmed()[:2]


class _Pushes(Store):
    """Each node's estimate p and, with x the leading eigenvector, r R x."""

    def __init__(self, step: Adjacency, series: Series, effort: int) -> None:
        super().__init__(np.minimum(1 + 2 * step.degree + effort, step.n_rows))
        self._step, self._leading = Matrix.of(step), series.right * series.mixes
        # A push is worth its residual over the root of its cost.
        self._thrift = 1 / np.sqrt(np.maximum(step.degree, 1))
        self.visits, self.unspent = np.zeros((2, step.n_rows))
        if series.mixes:
            self.visits = (
                series.right / (1 - series.radius) if series.symmetric else row_sums(step, 1e-9)[0]
            )

    def draw(self, nodes: Nodes, sketches: Sketches) -> None:
        n, spent = len(self._thrift), np.zeros(len(nodes))
        scratch = Tally.room(n), np.zeros(n + 2), np.empty(n + 2)
        _push_all(self._step, self._thrift, self._leading, nodes, *scratch, sketches, spent)
        self.unspent[nodes] = np.maximum(self.visits[nodes] - spent, 0)


@kernel
def _push_all(
    step: Matrix, thrift: Floats, leading: Floats, sources: Nodes, residual: Tally,
    estimate: Floats, worth: Floats, out: Sketches, spent: Floats,
) -> None:  # fmt: skip
    for i, source in enumerate(sources):
        first = out.starts[source]
        end = _push(step, thrift, i64(source), out.starts[source + 1] - first, residual, estimate,
                    worth)  # fmt: skip
        size = 0
        for slot in range(1, end):
            if estimate[slot]:
                out.keys[first + size] = residual.nodes[slot]
                out.values[first + size] = estimate[slot]
                spent[i] += estimate[slot] * leading[residual.nodes[slot]]
                estimate[slot] = 0.0
                size += 1
        out.sizes[source] = size
        clear(residual, end)


@kernel
def _push(
    step: Matrix, thrift: Floats, source: int, room: int, residual: Tally, estimate: Floats,
    worth: Floats,
) -> int:  # fmt: skip
    """Sweep over the nodes met, under a falling bar, until ``room`` of them have pushed.

    The source and its neighbours always push, so no walk of up to three steps is lost.
    """
    end = add(residual, i64(1), source, 0.0)
    end = ring = spread(residual, end, step, source, 1.0)
    estimate[1], known = 1.0, 1
    links, room = _LINKS_PER_NODE * room, room - (ring - 1)
    bar, settling = np.inf, 0
    for sweep in range(_MOST_SWEEPS):
        for slot in range(known, end):
            worth[slot] = thrift[u32(residual.nodes[slot])]
        known, highest = end, 0.0
        for slot in range(u64(1), u64(known)):
            amount = residual.values[slot]
            gain = amount * worth[slot]
            if estimate[slot]:
                if gain < bar * _COOLING:
                    continue
            elif sweep:
                if gain < bar or room <= 0 or links <= 0:
                    highest = max(highest, gain)
                    continue
                node = residual.nodes[slot]
                room, links = room - 1, links - (step.indptr[node + 1] - step.indptr[node])
            estimate[slot] += amount
            residual.values[slot] = 0.0
            end = spread(residual, end, step, i64(residual.nodes[slot]), amount)
        if sweep == 0:
            for slot in range(1, end):
                highest = max(highest, residual.values[slot] * thrift[residual.nodes[slot]])
            bar = highest
        bar *= _COOLING
        settling += room <= 0 or links <= 0
        if settling > _SETTLING_SWEEPS or bar == 0:
            break
    return end


@kernel
def _one_step_on(step: Matrix, rows: Sketches, source: int, tally: Tally) -> int:
    """Fill the tally with e + p M, which is p + r; give its end."""
    end = add(tally, i64(1), source, 1.0)
    for j in range(rows.starts[source], rows.starts[source] + rows.sizes[source]):
        end = spread(tally, end, step, i64(rows.keys[j]), np.float64(rows.values[j]))
    return end


@kernel
def _meet(
    step: Matrix, rows: Sketches, columns: Sketches, roots: Nodes, bounds: Offsets, targets: Nodes,
    residual: Tally, estimate: Tally, scores: Floats,
) -> None:  # fmt: skip
    for i, source in enumerate(roots):
        end, size = _one_step_on(step, rows, i64(source), residual), i64(1)
        for j in range(rows.starts[source], rows.starts[source] + rows.sizes[source]):
            size = add(estimate, size, rows.keys[j], np.float64(rows.values[j]))
            end = add(residual, end, rows.keys[j], -np.float64(rows.values[j]))
        for pair in range(bounds[i], bounds[i + 1]):
            target = targets[pair]
            total, first = value_at(estimate, target), columns.starts[target]
            for j in range(u64(first), u64(first + columns.sizes[target])):
                total += value_at(residual, columns.keys[j]) * columns.values[j]
            scores[pair] = total
        clear(residual, end)
        clear(estimate, size)


@kernel
def _shortlist(
    step: Matrix, rows: Sketches, left: Floats, right: Floats, symmetric: bool, hubs: Nodes,
    hub_columns: Singles, sources: Nodes, length: int, mask: Mask, row: Tally, out: Lists,
) -> None:  # fmt: skip
    first = i64(0)
    for i, u in enumerate(sources):
        end = _one_step_on(step, rows, i64(u), row)
        for j, hub in enumerate(hubs):
            end = add(row, end, hub, max(0.0, hub_columns[u, j] - value_at(row, hub)))
        for slot in range(u64(1), u64(end)):
            v = u32(row.nodes[slot])
            row.values[slot] *= left[u] * right[v] + symmetric * left[v] * right[u]
        size = list_best(row.nodes[1:end], row.values[1:end], 0.0, i64(u), mask, length, out, first)
        out.counts[i], first = size, first + size
        clear(row, end)
