"""The candidates that are worth ranking for each source."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linkwise.arrays import Flags, Floats, Nodes, Offsets, Singles, f32, i64, offsets, u32, u64
from linkwise.compiling import kernel
from linkwise.families.learned._features import Features
from linkwise.families.learned._features.blocks import Scratch
from linkwise.families.learned._spreading import (
    DAMPED,
    THREE,
    TWO,
    Walk,
    choose_largest,
    clear,
    spread,
)
from linkwise.kernels.selection import Lists, Mask, offerable
from linkwise.streams import generator

Chances = Callable[[Nodes, Nodes], Floats]

_POPULAR, _POPULAR_IN_FORECAST = 1 / 16, 1 / 4
"""The least share of the candidates that are simply the nodes of most pull."""
_BARE = 10
"""No walk reaches a node without links. They are all alike, so this many stand for them."""
_ROOM_PER_PLACE = 2.5
_LONG_WALKS = 0.05
"""What the mass after any number of steps counts, beside 1 for that after two and three."""
_ALL_UP_TO_NODES = 300
_ROOM_TO_SPARE = 60
"""With this many candidates for a node of mean degree, the usual search finds nearly all."""
_COARSEST, _FINEST = -1, 0
_LOYALTIES = (_COARSEST, 6.0), (_COARSEST, 0.0), (_FINEST, 6.0), (_FINEST, 48.0)
"""Which of a source's communities counts, and how much. The first is usual."""
_TRIAL_SOURCES, _TRIAL_PLACES = 256, 10


class _Search(NamedTuple):
    indptr: Offsets
    indices: Nodes
    budget: int
    two: float
    three: float
    """What a walk's mass counts after two steps, and after three."""
    appeal: Singles
    """For each node, a factor on the mass that reaches it."""
    pull: Singles
    """For each node, the mass that it is credited with besides."""
    community: Nodes
    bounds: Offsets
    members: Nodes
    """Each community's nodes, by falling pull."""
    settled: Singles
    """For each of these, its share of the community's pull, lowered if links often leave their
    community. A walk that is cut short misses the hubs of a large one, so the mass that it lost
    is handed out by these shares."""


class Retriever:
    """Finds the nodes on which a walk from a source is thickest, and then those of most pull.

    Steps count as they do in the fitted blend of simple link models. A source gets more
    candidates the more links it has, since more of its own are then missing.
    """

    def __init__(
        self, features: Features, blend: Floats, candidates: int, chances: Chances
    ) -> None:
        """``chances`` is the ranker's, and settles the loyalty of a search with little room."""
        lists, pull, plan = features.ways(), features.guide.in_pull, features.plan
        degree = np.maximum(lists.degree, 1)
        two, three, by_pull = blend[:3] / max(blend[:2].sum(), 1e-300)
        by_pull = 0 if plan.forecast else 1.5 * min(by_pull, 1)  # or the appeal counts it twice
        communities = features.communities or [np.arange(len(pull), dtype=np.int32)]
        appeal = np.sqrt(pull / degree + 1e-6) * degree**-0.1

        def search(level: int, loyalty: float) -> _Search:
            community = communities[level]
            members = np.lexsort((-pull, community)).astype(np.int32)
            inside = np.repeat(community, lists.degree) == community[lists.indices]
            staying = (inside.sum() / max(len(inside), 1)) ** 4
            settled = staying * pull / (np.bincount(community, pull)[community] + 1)
            return _Search(
                lists.indptr, lists.indices, 2 * plan.budget, two, three,
                appeal.astype(np.float32), (by_pull * pull).astype(np.float32), community,
                offsets(np.bincount(community)), members,
                (loyalty * settled[members]).astype(np.float32),
            )  # fmt: skip

        self._popular_share = _POPULAR_IN_FORECAST if plan.forecast else _POPULAR
        self._rooms = candidates * np.sqrt(degree / degree.mean()).clip(0.6, 4)
        self._rooms += len(degree) * (len(degree) <= _ALL_UP_TO_NODES)
        self._by_pull = np.argsort(-pull, kind="stable").astype(np.int32)
        self._bare = (lists.degree == 0) & (candidates > _ROOM_TO_SPARE)
        self._latest: tuple[Flags | None, Nodes, int] = None, self._by_pull, 0
        self._scratch = Scratch(lambda: Walk.room(lists.n_rows))
        if candidates > _ROOM_TO_SPARE or not features.communities:
            self._search = search(*_LOYALTIES[0])
        else:
            searches = (search(*own) for own in _LOYALTIES)
            self._search = max(searches, key=lambda own: self._worth(own, features, chances))

    def retrieve(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        """Offerable targets for lists of ``k``, without scores; all of them, if they fit."""
        return self._found(self._search, sources, k, mask)

    def _worth(self, search: _Search, features: Features, chances: Chances) -> float:
        """The links that the ranker expects in some sources' lists."""
        graph, rng = features.graph, generator(0, "retrieval")
        known = graph.of_relation(features.relation).adjacency("out")
        targets = np.arange(graph.n_nodes) >= graph.n_left * graph.bipartite
        mask = Mask(known.indptr, known.indices, targets)
        sources = rng.integers(graph.n_left, size=_TRIAL_SOURCES, dtype=np.int32)
        counts, found, _ = self._found(search, sources, _TRIAL_PLACES, mask)
        lists = np.split(chances(np.repeat(sources, counts), found), np.cumsum(counts))
        return float(sum(np.sort(own)[-_TRIAL_PLACES:].sum() for own in lists))

    def _found(self, search: _Search, sources: Nodes, k: int, mask: Mask) -> Lists:
        allowed, popular, extra = self._latest
        if allowed is not mask.allowed:
            popular = self._by_pull[mask.allowed[self._by_pull]]
            bare = np.flatnonzero(self._bare[popular])[:_BARE]
            popular, extra = np.append(popular[bare], np.delete(popular, bare)), len(bare)
            self._latest = mask.allowed, popular, extra
        rooms = np.maximum(self._rooms[sources], _ROOM_PER_PLACE * k).astype(np.int64)
        walked = rooms - (rooms * self._popular_share).astype(np.int64)
        rooms = np.minimum(rooms + extra, len(popular))
        out = Lists(rooms.copy(), np.empty(rooms.sum(), np.int32), np.empty(0))
        with self._scratch.lend() as walk:
            _retrieve(search, popular, sources, rooms, walked, mask, walk, out)
        return out.trimmed()


@kernel
def _retrieve(
    search: _Search, popular: Nodes, sources: Nodes, rooms: Offsets, walked: Offsets, mask: Mask,
    walk: Walk, out: Lists,
) -> None:  # fmt: skip
    used = 0
    for i in range(len(sources)):
        source, room, reached, chosen = i64(sources[i]), rooms[i], i64(0), i64(0)
        if room < len(popular):
            reached, _ = spread(search.indptr, search.indices, source, search.budget, walk)
            own, lost = search.community[source], f32(1)
            for j in range(u64(reached)):
                lost -= walk.mass[u32(walk.reached[j]), THREE]
            for j in range(
                search.bounds[own], min(search.bounds[own + 1], search.bounds[own] + room)
            ):
                walk.reached[reached] = node = u32(search.members[j])
                reached += walk.mass[node, DAMPED] == 0
                walk.mass[node, DAMPED] += f32(1e-20)
                walk.mass[node, THREE] += search.settled[j] * max(lost, f32(0))
            walk.mass[source, DAMPED] = 0
            for j in range(mask.indptr[source], mask.indptr[source + 1]):
                walk.mass[mask.indices[j], DAMPED] = 0
            for j in range(u64(reached)):
                node = u32(walk.reached[j])
                mass = walk.mass[node]
                value = f32(search.two) * mass[TWO] + f32(search.three) * mass[THREE]
                value += f32(_LONG_WALKS) * mass[DAMPED] + search.pull[node]
                allowed = mask.allowed[node] & (mass[DAMPED] > 0)
                walk.values[j] = value * search.appeal[node] * allowed
            chosen = choose_largest(reached, walked[i], walk)
            clear(reached, walk)
        for j in range(chosen):
            out.targets[used + j] = walk.chosen[j]
            walk.mass[walk.chosen[j], DAMPED] = 1
        count = chosen
        for target in popular:
            if count == room:
                break
            if walk.mass[target, DAMPED] == 0 and offerable(mask, source, target):
                out.targets[used + count] = target
                count += 1
        for j in range(chosen):
            walk.mass[walk.chosen[j], DAMPED] = 0
        out.counts[i] = count
        used += count
