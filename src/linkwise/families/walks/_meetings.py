"""SimRank without a table of all pairs.

S(u, v) is the sum over steps t and nodes z of decay^t h_u(t, z) D(z) h_v(t, z), where h is the
chance that a walk stands at z, and D(z) corrects for walks that meet again (Kusumoto, Maehara and
Kawarabayashi 2014). A node's sketch holds its largest values of sqrt(decay^t D) h, so a score is
the product of two sketches. D is estimated from sampled walks.
"""

from typing import NamedTuple

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles, i64, u32, u64
from linkwise.compiling import inline, kernel
from linkwise.families._sketch_scorer import ShortlistScorer, Sketches, Store
from linkwise.graph import Adjacency
from linkwise.kernels.lanes import Matrix
from linkwise.kernels.selection import Lists, Mask
from linkwise.kernels.tally import Tally, add, clear, list_best, spread
from linkwise.streams import random_bits, stream_key

_LEVELS = 32
"""A sketch's key is node * _LEVELS + t - 1."""
_LINKS_PER_ENTRY = 8
_FAINT = 0.03
_BIN_SHIFT = 20
"""Dropping these bits of a float32 leaves eight bins for each factor of two."""


class _Walk(NamedTuple):
    step: Matrix
    damping: Floats
    """sqrt(decay^t), from t = 1 on."""
    roots: Floats
    """sqrt(D)."""


class MeetingScorer(ShortlistScorer):
    sources_per_chunk = 512

    def __init__(self, walk: Adjacency, decay: float, effort: int, seed: int) -> None:
        super().__init__(walk.n_rows, True)
        roots = np.sqrt(corrections(walk, decay, effort, seed))
        self._walk = _Walk(Matrix.of(walk), np.sqrt(decay) ** np.arange(1, _LEVELS + 1), roots)
        self._back = Matrix.of(walk.transpose())
        self._store = _Walks(self._walk, np.minimum(effort + 4 * walk.degree, _LEVELS * self.n))

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        scores, sketches = np.empty(len(targets)), self._store.of(np.append(roots, targets))
        table = np.zeros((self._store.room[roots].max(initial=0) + 1) * _LEVELS)
        _multiply(sketches, roots, bounds, targets, Tally.room(self.n), table, scores)
        return scores

    def shortlist(self, sources: Nodes, length: int, mask: Mask) -> tuple[Offsets, Nodes]:
        out, tallies = Lists.room(len(sources), length), (Tally.room(self.n), Tally.room(self.n))
        sketches = self._store.of(sources)
        _shortlist(self._walk, self._back, sketches, sources, length, mask, *tallies, out)
        return out.trimmed()[:2]


class _Walks(Store):
    def __init__(self, walk: _Walk, room: Offsets) -> None:
        super().__init__(room)
        self._walk, self.n = walk, len(room)

    def draw(self, nodes: Nodes, sketches: Sketches) -> None:
        longest = min(_LINKS_PER_ENTRY * int(self.room[nodes].max()), self.n)
        keys = np.empty(2 * self.n + _LEVELS * longest + 1, np.int32)
        values, bins = np.empty(len(keys), np.float32), np.zeros(1 << 31 - _BIN_SHIFT, np.int64)
        tallies = Tally.room(self.n), Tally.room(self.n)
        _sketch(self._walk, nodes, *tallies, keys, values, values.view(np.int32), bins, sketches)


def corrections(walk: Adjacency, decay: float, samples: int, seed: int) -> Floats:
    """D(z) = 1 - decay * the mean of S(a, b) over two independent steps a and b from z."""
    n, step, key = walk.n_rows, Matrix.of(walk), stream_key(seed, "meetings")
    even = bool(np.allclose(step.values * walk.degree[walk.rows()], 1))
    cumulative = np.empty(0) if even else np.cumsum(step.values)
    same, apart = np.bincount(walk.rows(), step.values**2, n), np.zeros(n)

    def work(span: slice) -> None:
        walkers = np.empty((samples, 2), np.int32)
        _meet(step, cumulative, decay, key, span.start, walkers, apart[span])

    threads.run_chunks(work, threads.spans(n, 1 + (1 << 22) // samples), "Sampling walks")
    return 1 - decay * (same + (1 - same) * apart)


@inline
def _move(step: Matrix, cumulative: Floats, node: int, bits: int) -> int:
    """Where 32 random bits lead from a node; -1 from a dead end."""
    start, stop = step.indptr[u32(node)], step.indptr[u32(node + 1)]
    if start == stop:
        return -1
    if not len(cumulative):
        return step.indices[u64(start + (bits * (stop - start) >> 32))]
    drawn, stop = cumulative[stop - 1] - bits * 2.0**-32, stop - 1
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if cumulative[middle] < drawn else (start, middle)
    return step.indices[start]


@kernel
def _meet(
    step: Matrix, cumulative: Floats, decay: float, key: int, first: int, walkers: Nodes,
    out: Floats,
) -> None:  # fmt: skip
    """The mean of decay^t at the first meeting, over pairs of walks whose first steps differ.

    All pairs move in step, which hides the waits for memory; fewer go on as decay^t falls.
    """
    for i in range(len(out)):
        if step.indptr[first + i + 1] - step.indptr[first + i] < 2:
            continue
        stream, draws = random_bits(key, first + i), 0
        walkers[:] = first + i
        alive, mass, started = len(walkers), 0.0, False
        while alive:
            kept = met = 0
            for j in range(u64(alive)):
                bits = random_bits(stream, draws + i64(j))
                a = _move(step, cumulative, walkers[j, 0], i64(bits >> u64(32)))
                b = _move(step, cumulative, walkers[j, 1], i64(u32(bits)))
                walkers[u64(kept), 0], walkers[u64(kept), 1] = a, b
                met += (a == b) & (a >= 0)
                kept += (a != b) & (a >= 0) & (b >= 0)
            draws += alive
            out[i] += mass * met / alive
            mass = decay * mass * kept / alive if started else decay
            alive, started = int(kept * decay + 0.5) if mass > 1e-3 else 0, True


@kernel
def _sketch(
    walk: _Walk, sources: Nodes, here: Tally, there: Tally, keys: Nodes, values: Singles,
    bits: Nodes, bins: Offsets, out: Sketches,
) -> None:  # fmt: skip
    """The first two steps are exact. Later, a node moves on only if each link gets enough."""
    indptr = walk.step.indptr
    for source in sources:
        first, room = out.starts[source], out.starts[source + 1] - out.starts[source]
        end, found = add(here, i64(1), source, 1.0), 0
        for t in range(_LEVELS):
            least = 0.0 if t < 2 else 1 / (_LINKS_PER_ENTRY * room * walk.damping[t - 2])
            reached = i64(1)
            for slot in range(u64(1), u64(end)):
                node, chance = i64(here.nodes[slot]), here.values[slot]
                if chance >= least and chance >= least * (indptr[node + 1] - indptr[node]):
                    reached = spread(there, reached, walk.step, node, chance)
            clear(here, end)
            here, there, end = there, here, reached
            for slot in range(u64(1), u64(end)):
                node = u32(here.nodes[slot])
                keys[found] = node * _LEVELS + t
                values[found] = walk.damping[t] * walk.roots[node] * here.values[slot]
                found += 1
        clear(here, end)
        sure = indptr[source + 1] - indptr[source]
        bar, size = _bar(bits[sure:found], room - sure, bins), 0
        for j in range(found):
            if j < sure or bits[j] >= bar:
                out.keys[first + size], out.values[first + size] = keys[j], values[j]
                size += 1
        out.sizes[source] = size


@kernel
def _bar(bits: Nodes, room: int, bins: Array) -> int:
    """A low bar, as the bits of a float32, that at most ``room`` of the values reach."""
    bins[:] = 0
    for value in bits:
        bins[u32(value >> _BIN_SHIFT)] += 1
    for place in range(len(bins) // 2, -1, -1):  # no value is above 1
        room -= bins[place]
        if room < 0:
            return (place + 1) << _BIN_SHIFT
    return 0


@kernel
def _multiply(
    sketches: Sketches, roots: Nodes, bounds: Offsets, targets: Nodes, met: Tally, table: Floats,
    scores: Floats,
) -> None:  # fmt: skip
    """``table`` holds the source's sketch: a row for each node in it, and row 0 for the rest."""
    starts, sizes, keys, values = sketches
    for i, source in enumerate(roots):
        end, own = i64(1), range(starts[source], starts[source] + sizes[source])
        for j in own:
            end = add(met, end, keys[j] // _LEVELS, 0.0)
            table[_cell(met, keys[j])] = values[j]
        for pair in range(bounds[i], bounds[i + 1]):
            total, first = 0.0, starts[targets[pair]]
            for j in range(u64(first), u64(first + sizes[targets[pair]])):
                total += table[_cell(met, keys[j])] * values[j]
            scores[pair] = total
        for j in own:
            table[_cell(met, keys[j])] = 0.0
        clear(met, end)


@inline
def _cell(met: Tally, key: int) -> int:
    return u64(met.slots[u64(key) // u64(_LEVELS)]) * u64(_LEVELS) + u64(key) % u64(_LEVELS)


@kernel
def _shortlist(
    walk: _Walk, back: Matrix, sketches: Sketches, sources: Nodes, length: int, mask: Mask,
    here: Tally, there: Tally, out: Lists,
) -> None:  # fmt: skip
    """Carry the source's sketch back from its last step to its first, dropping what is faint."""
    first = i64(0)
    for i, source in enumerate(sources):
        start = sketches.starts[source]
        j, end, faint = start + sketches.sizes[source] - 1, i64(1), np.inf
        for k in range(start, start + walk.step.indptr[source + 1] - walk.step.indptr[source]):
            term = walk.damping[0] * walk.roots[sketches.keys[k] // _LEVELS] * sketches.values[k]
            faint = min(faint, _FAINT * term)
        for t in range(_LEVELS - 1, -1, -1):
            while j >= start and sketches.keys[j] % _LEVELS == t:
                node = sketches.keys[j] // _LEVELS
                end = add(here, end, node, walk.damping[t] * walk.roots[node] * sketches.values[j])
                j -= 1
            reached = i64(1)
            for slot in range(u64(1), u64(end)):
                if here.values[slot] >= faint:
                    reached = spread(there, reached, back, i64(here.nodes[slot]), here.values[slot])
            clear(here, end)
            here, there, end = there, here, reached
        nodes, scores = here.nodes[1:end], here.values[1:end]
        size = list_best(nodes, scores, 0.0, i64(source), mask, length, out, first)
        out.counts[i], first = size, first + size
        clear(here, end)
