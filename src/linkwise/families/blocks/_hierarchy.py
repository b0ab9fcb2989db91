"""The level above the blocks: parents, whose pairs each choose a prior mean from a ladder.

``evidence`` holds, by view, parent, parent and rung, the log evidence of all the cells between
the two parents' blocks. Summing over the rungs integrates the choice out.
"""

import math

from linkwise.arrays import Floats, i64, u32, u64
from linkwise.compiling import inline, kernel, vector_kernel
from linkwise.families.blocks._cells import cell_evidence, rate_evidence
from linkwise.families.blocks._layout import BETWEEN, INSIDE, SIZE, SLOTS, Network, Partition
from linkwise.families.blocks._placing import draw, mirror, pairs_between, pairs_inside

_OFFERS = 3
_BY_LINKS = 0.7


@kernel
def sum_cells(net: Network, part: Partition, sums: Floats) -> None:
    """Add up the log evidence of all cells, by relation and kind of cell."""
    for relation in range(net.n_relations):
        view, (a, inside_a) = (
            relation * net.ways,
            (part.shape[relation, 0], part.shape[relation, 1]),
        )
        for r in range(part.counters[SLOTS]):
            if not part.totals[SIZE, r]:
                continue
            links, pairs = part.links[view, r, r], pairs_inside(net, part, r, 0.0, 0.0)
            b = part.inside_rate[relation]
            sums[relation, INSIDE] += cell_evidence(net.counted, links, pairs, inside_a, b)
            for s in range(r if net.ways == 1 else part.counters[SLOTS]):
                links, pairs = part.links[view, r, s], pairs_between(net, part, 0, r, s)
                if pairs and s != r:
                    b = part.rate[view, part.parent[r], part.parent[s]]
                    sums[relation, BETWEEN] += cell_evidence(net.counted, links, pairs, a, b)


@kernel
def move_blocks(
    net: Network, part: Partition, rates: Floats, log_weights: Floats, evidence: Floats,
    rows: Floats, scratch: Floats,
) -> None:  # fmt: skip
    """Offer each block other parents, and fill ``evidence``, which starts as zeros.

    Args:
        rates: The prior's b, by relation and rung.
        log_weights: The prior of the rungs, for two parents and for a parent with itself.
    """
    slots, n_parents = part.counters[SLOTS], len(part.children)
    pull = scratch[0, :n_parents]
    for r in range(slots):
        if part.totals[SIZE, r]:
            _weigh_row(net, part, r, r, rates, rows, scratch)
            _add_row(net, part, r, rows, evidence, 1.0)
    for r in range(slots):
        if not part.totals[SIZE, r]:
            continue
        total = _weigh_row(net, part, r, slots, rates, rows, scratch)
        _add_row(net, part, r, rows, evidence, -1.0)
        part.children[part.parent[r]] -= 1
        current = -math.inf
        for offer in range(_OFFERS + 1):
            parent = _offered_parent(part, pull, total) if offer else i64(part.parent[r])
            if offer and parent == part.parent[r]:
                continue
            chance = _BY_LINKS * pull[parent] / total + (1 - _BY_LINKS) / n_parents
            odds = math.log((part.children[parent] + 1 / n_parents) / chance)
            odds += _parent_gain(net, part, parent, log_weights, evidence, rows)
            if math.log(draw(part)) < odds - current or not offer:
                part.parent[r], current = parent, odds
        part.children[part.parent[r]] += 1
        _add_row(net, part, r, rows, evidence, 1.0)


@inline
def _offered_parent(part: Partition, pull: Floats, total: float) -> int:
    if draw(part) >= _BY_LINKS:
        return int(draw(part) * len(pull))
    left, parent = draw(part) * total, 0
    while parent < len(pull) - 1 and left >= pull[parent]:
        left, parent = left - pull[parent], parent + 1
    return parent


@vector_kernel
def _weigh_row(
    net: Network, part: Partition, r: int, stop: int, rates: Floats, rows: Floats, scratch: Floats
) -> float:
    """The evidence and the links of block ``r`` with each parent's blocks before slot ``stop``.

    The links, and a little more, go to the first row of ``scratch``; their sum is given.
    """
    pull, links, pairs, terms = scratch[0], scratch[1], scratch[2], scratch[3]
    for parent in range(len(part.children)):
        pull[parent] = 1 / len(part.children)
        for view in range(len(rows)):
            for rung in range(rates.shape[1]):
                rows[view, parent, rung] = 0.0
    total, slots = 1.0, u64(stop)
    for view in range(len(rows)):
        for s in range(stop):
            links[s] = part.links[view, r, s] * (s != r)
            pairs[s] = pairs_between(net, part, view % net.ways, r, s) * (s != r)
            pull[part.parent[s]] += links[s]
            total += links[s]
        a = part.shape[view // net.ways, BETWEEN]
        for rung in range(rates.shape[1]):
            b = rates[view // net.ways, rung]
            # One loop for each likelihood, or neither vectorises.
            for s in range(slots if net.counted else u64(0)):
                terms[s] = rate_evidence(True, links[s], pairs[s], a, b)
            for s in range(u64(0) if net.counted else slots):
                terms[s] = rate_evidence(False, links[s], pairs[s], a, b)
            for s in range(slots):
                rows[view, u32(part.parent[s]), rung] += terms[s]
    return total


@inline
def _add_row(
    net: Network, part: Partition, r: int, rows: Floats, evidence: Floats, sign: float
) -> None:
    own = part.parent[r]
    for view in range(len(rows)):
        for parent in range(len(part.children)):
            for rung in range(rows.shape[2] if part.children[parent] else 0):
                evidence[view, own, parent, rung] += sign * rows[view, parent, rung]
                if parent != own or net.ways == 2:
                    evidence[mirror(net, view), parent, own, rung] += (
                        sign * rows[view, parent, rung]
                    )


@inline
def _parent_gain(
    net: Network, part: Partition, own: int, log_weights: Floats, evidence: Floats, rows: Floats
) -> float:
    """The change in the log evidence if the block of ``rows``, which is out, joins ``own``."""
    total = 0.0
    for view in range(len(rows)):
        for parent in range(len(part.children)):
            if not part.children[parent] or (parent == own and view % net.ways):
                continue
            known, weights = evidence[view, own, parent], log_weights[int(parent == own)]
            row, back = rows[view, parent], rows[mirror(net, view), parent]
            both_ways = 1.0 if parent == own and net.ways == 2 else 0.0
            top_before = top_after = -math.inf
            for rung in range(len(known)):
                term = known[rung] + weights[rung]
                top_before = max(top_before, term)
                top_after = max(top_after, term + row[rung] + both_ways * back[rung])
            before = after = 0.0
            for rung in range(len(known)):
                term = known[rung] + weights[rung]
                before += _exp(term - top_before)
                after += _exp(term + row[rung] + both_ways * back[rung] - top_after)
            total += top_after - top_before + math.log(after / before)
    return total


@inline
def _exp(x: float) -> float:
    return math.exp(x) if x > -20 else 0.0
