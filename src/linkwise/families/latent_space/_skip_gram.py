"""Skip-gram on walks, in a fixed schedule that gives the same vectors on any number of threads.

A round deals the nodes into random parts, draws some walks, and sorts their pairs into blocks by
the parts of word and context. The blocks of one diagonal share no rows, so they run side by side.
Only one round's walks exist at a time.
"""

from dataclasses import dataclass

import numpy as np

from linkwise import progress, threads
from linkwise.arrays import Array, Nodes, Offsets, Singles, i64, offsets, u64
from linkwise.compiling import kernel
from linkwise.families.latent_space._choices import Choices
from linkwise.families.latent_space._skip_gram_steps import Batch, train
from linkwise.families.latent_space._walks import Bias, draw_walks, node_at
from linkwise.graph import Adjacency
from linkwise.kernels.packs import packed
from linkwise.streams import generator, random_bits, stream_key

_NOISE_POWER = 0.75
_PAIRS_PER_CHUNK = 1 << 18
_PAIRS_PER_ROUND, _PAIRS_PER_NODE = 1 << 22, 32
_NODES_PER_PART, _PAIRS_PER_BLOCK, _MOST_PARTS = 256, 1 << 15, 32


@dataclass
class SkipGram:
    arcs: Adjacency
    bias: Bias
    dim: int
    length: int
    window: int
    negatives: int
    seed: int

    def __post_init__(self) -> None:
        n = self.arcs.n_rows
        self.words, self.contexts = packed(n, self.dim), packed(n, self.dim)
        self._choices, self._visits = Choices.of(self.arcs), np.zeros(n)
        self._pairs_per_walk = self.length * min(self.window + 1, self.length)
        self._pairs: Nodes = np.empty((0, 2), np.int32)

    def fit(self, walks: int, rate: float) -> tuple[Singles, Singles]:
        """The vectors of each node as a word and as a context; zeros if no walk met it."""
        n, rng = self.arcs.n_rows, generator(self.seed, "start")
        for span in threads.spans(n, 1 << 14):
            start = rng.random((span.stop - span.start, self.dim), np.float32)
            self.words[span, : self.dim] = (start - 0.5) / self.dim
        roots = np.flatnonzero(self.arcs.degree).astype(np.int32)
        most = max(_PAIRS_PER_ROUND, _PAIRS_PER_NODE * n)
        rounds = min(-(-len(roots) * self._pairs_per_walk // most), len(roots))
        total = walks * rounds
        with progress.track("Embedding", total) as advance:
            for turn in range(walks):
                for number, some in enumerate(
                    np.array_split(rng.permutation(roots), rounds), turn * rounds
                ):
                    self._round(number, some, rate * (1 - number / total), rate / total)
                    advance(1)
        self.words[self._visits == 0] = self.contexts[self._visits == 0] = 0
        return self.words[:, : self.dim], self.contexts[:, : self.dim]

    def _round(self, number: int, roots: Nodes, rate: float, fall: float) -> None:
        n, rng = self.arcs.n_rows, generator(self.seed, "round", number)
        room = min(
            n // _NODES_PER_PART, (len(roots) * self._pairs_per_walk / _PAIRS_PER_BLOCK) ** 0.5
        )
        parts = 1 << int(np.log2(np.clip(room, 1, _MOST_PARTS)))
        order, starts = rng.permutation(n).astype(np.int32), np.arange(parts + 1) * n // parts
        part_of = np.empty(n, np.uint8)
        part_of[order] = np.repeat(np.arange(parts), np.diff(starts))
        bounds = self._draw_pairs(roots, part_of, parts, stream_key(self.seed, "walks", number))
        weights = (self._visits[order] + 1e-9) ** _NOISE_POWER
        noise = Choices.of(Adjacency(starts, order, n, weights))
        keys = rng.integers(1 << 63, size=parts * parts)

        def work(task: tuple[int, float]) -> None:
            block, step = task
            pairs, batch = (
                self._pairs[bounds[block] : bounds[block + 1]],
                Batch.room(self.negatives),
            )
            train(self.words, self.contexts, pairs, noise, block % parts, step, keys[block], batch)

        for shift in range(parts):
            step = rate - fall * (shift + 0.5) / parts
            diagonal = [(part * parts + (part + shift) % parts, step) for part in range(parts)]
            threads.run_chunks(work, diagonal, "Embedding")

    def _draw_pairs(self, roots: Nodes, part_of: Array, parts: int, key: int) -> Offsets:
        """Fill ``_pairs`` from new walks, and give the bounds of the blocks."""
        walks = np.empty((len(roots), self.length), np.int32)
        spans = threads.spans(len(roots), 1 + _PAIRS_PER_CHUNK // self._pairs_per_walk)
        keys = generator(key).integers(1 << 63, size=(len(spans), 2))
        slots = np.zeros((len(spans), parts, parts), np.int64)

        def deal(chunk: int, out: Nodes) -> None:
            some = walks[spans[chunk]]
            deal_pairs(some, self.window, keys[chunk, 1], part_of, slots[chunk], out)

        def count(chunk: int) -> None:
            span = spans[chunk]
            draw_walks(self._choices, self.bias, roots[span], keys[chunk, 0], walks[span])
            deal(chunk, self._pairs[:0])

        threads.run_chunks(count, range(len(spans)), "Walking")
        _count_visits(walks, self._visits)
        firsts = offsets(slots.reshape(len(spans), -1).T.ravel())
        slots[:] = firsts[:-1].reshape(-1, len(spans)).T.reshape(slots.shape)
        if firsts[-1] > len(self._pairs):
            self._pairs = np.empty((firsts[-1] * 21 // 20, 2), np.int32)
        threads.run_chunks(lambda chunk: deal(chunk, self._pairs), range(len(spans)), "Walking")
        return firsts[:: len(spans)]


@kernel
def deal_pairs(
    walks: Nodes, window: int, key: int, part_of: Array, slots: Offsets, out: Nodes
) -> None:
    """Write each pair at its block's next slot; if ``out`` is empty, only count.

    As in word2vec, each window is drawn from 1 to ``window``. None spans a return to the root.
    """
    length = walks.shape[1]
    for number in range(len(walks)):
        walk, start = walks[number], 0
        while start < length:
            stop = start + 1
            while stop < length and walk[stop] >= 0:
                stop += 1
            for i in range(start, stop):
                bits = random_bits(key, number * length + i) >> u64(32)
                reach, context = 1 + i64(bits * u64(window) >> u64(32)), node_at(walk[i])
                column = part_of[u64(context)]
                for j in range(max(start, i - reach), min(stop, i + reach + 1) - 1):
                    word = node_at(walk[u64(j + (j >= i))])
                    row = part_of[u64(word)]
                    slot = u64(slots[row, column])
                    slots[row, column] += 1
                    if len(out):
                        out[slot, 0], out[slot, 1] = word, context
            start = stop


@kernel
def _count_visits(walks: Nodes, visits: Array) -> None:
    for walk in walks:
        for entry in walk:
            visits[node_at(entry)] += 1
