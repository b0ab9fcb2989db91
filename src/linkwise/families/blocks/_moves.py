"""The Metropolis-Hastings moves of the partition sampler: one node, a merge, or a split."""

import math

from linkwise.arrays import Nodes, i64, u64
from linkwise.compiling import inline, kernel
from linkwise.families.blocks._cells import log_ratio
from linkwise.families.blocks._layout import DEGREE, MASS, SIZE, SLOTS, Network, Partition
from linkwise.families.blocks._placing import (
    draw,
    empty_slot,
    gain,
    linked_gain,
    mirror,
    place,
    place_all,
    tally,
    unlinked_gain,
)

_NEW, _ANYWHERE, _NEIGHBOR, _ALIKE = 0.02, 0.08, 0.3, 0.6
"""How often a node is offered a block of its own, that of any node, that of a neighbour, and one
that is linked to a neighbour's block."""
_SCAN = 16


@inline
def _pick(part: Partition, start: int, stop: int) -> int:
    return start + int(draw(part) * (stop - start))


@inline
def _side(net: Network, node: int) -> tuple[int, int]:
    return (0, net.n_left) if node < net.n_left else (net.n_left, len(net.loops))


@kernel
def move_nodes(net: Network, part: Partition, start: int, stop: int) -> None:
    """Offer each node one other block."""
    for node in range(start, stop):
        home, kind = i64(part.block[node]), draw(part)
        first, last = net.bounds[2 * node], net.bounds[2 * node + 1]
        low, high = _side(net, node)
        target = entry = i64(-1)
        if kind < _NEW:
            target = empty_slot(part)
            if target < 0 or part.totals[SIZE, home] == 1:
                continue
            part.parent[target] = part.parent[home]
        elif kind < _NEW + _ANYWHERE or first == last:
            target = part.block[_pick(part, low, high)]
        else:
            entry = _pick(part, first, last)
            if kind < 1 - _ALIKE and high - low == len(net.loops):
                target = part.block[net.entries[entry, 0]]
        if target == home:
            continue
        tally(net, part, node)
        place(net, part, node, home, i64(-1))
        if target < 0:
            view, near = mirror(net, net.entries[entry, 1]), part.block[net.entries[entry, 0]]
            target = _linked_block(part, view, near)
        if target >= 0 and target != home and _accepts(net, part, node, home, target):
            home = target
        place(net, part, node, home, i64(1))


@inline
def _linked_block(part: Partition, view: int, r: int) -> int:
    """A block drawn in proportion to its links with ``r``, or -1 if there are none."""
    if not part.row_sums[view, r]:
        return -1
    row, left, s = part.links[view, r], _pick(part, 0, part.row_sums[view, r]), 0
    while s + _SCAN <= part.counters[SLOTS]:
        run = 0
        for j in range(_SCAN):
            run += row[u64(s + j)]
        if run > left:
            break
        left, s = left - run, s + _SCAN
    while left >= row[u64(s)]:
        left, s = left - row[u64(s)], s + 1
    return s


@inline
def _chance_offered(net: Network, part: Partition, node: int, r: int) -> float:
    """The chance that :func:`move_nodes` offers block ``r`` to a node that is out."""
    if not part.totals[SIZE, r]:
        return _NEW
    first, last = net.bounds[2 * node], net.bounds[2 * node + 1]
    low, high = _side(net, node)
    anywhere = part.totals[SIZE, r] / (high - low)
    if first == last:
        return (1 - _NEW) * anywhere
    neighbors, alike = 0, 0.0
    for j in range(u64(first), u64(last)):
        view, s = net.entries[j, 1], u64(part.block[u64(net.entries[j, 0])])
        neighbors += s == u64(r)
        alike += part.links[u64(view), u64(r), s] / max(part.row_sums[u64(mirror(net, view)), s], 1)
    by_alike = _ALIKE if high - low == len(net.loops) else _ALIKE + _NEIGHBOR
    return _ANYWHERE * anywhere + (_NEIGHBOR * neighbors + by_alike * alike) / (last - first)


@inline
def _accepts(net: Network, part: Partition, node: int, home: int, target: int) -> bool:
    """Whether a node that is out goes to ``target`` rather than back home.

    Most offers are hopeless. Where a rough log-odds that needs no pass over the blocks is
    reliable, it screens them, and the second test corrects for it exactly (delayed acceptance).
    """
    if not part.totals[SIZE, home] and part.parent[home] != part.parent[target]:
        return False  # no offer would lead back
    odds = rough = 0.0
    for r, sign in ((target, 1.0), (home, -1.0)):
        linked = linked_gain(net, part, node, r) - math.log(_chance_offered(net, part, node, r))
        odds += sign * linked
        rough += sign * (linked - _rough_cost(net, part, node, r))
    doubt = 2 + 0.25 * (net.bounds[2 * node + 1] - net.bounds[2 * node])
    rough = math.copysign(max(abs(rough) - doubt, 0.0), rough) if net.counted else 0.0
    if rough < 0 and math.log(draw(part)) > rough:
        return False
    odds += unlinked_gain(net, part, node, target) - unlinked_gain(net, part, node, home)
    return math.log(draw(part)) < odds - rough


@inline
def _rough_cost(net: Network, part: Partition, node: int, r: int) -> float:
    """About minus :func:`unlinked_gain`, if the cells' rates were set by their links alone."""
    cost = 0.0
    for way in range(net.ways):
        mass = part.totals[MASS + way, r]
        if mass:
            outside = part.totals[DEGREE + way, r] - part.links[way, r, r] * (3 - net.ways)
            cost += outside * log_ratio(mass + net.shares[node, MASS + way], mass)
        else:
            cost += net.shares[node, DEGREE + way]
    return cost


@kernel
def merge_or_split(net: Network, part: Partition, tries: int, scratch: Nodes) -> None:
    """Pick two nodes; offer to split their block, or to merge their two blocks.

    A split deals the nodes out one by one, each by its posterior given those before it
    (sequential allocation, Dahl 2003). A merge weighs the chance of dealing them as they are.
    """
    for _ in range(tries):
        one = _pick(part, 0, len(net.loops))
        two = _partner(net, part, one)
        r, s = i64(part.block[one]), i64(part.block[two])
        splitting = r == s
        if splitting:
            s = empty_slot(part)
        if one == two or s < 0 or (not splitting and part.parent[r] != part.parent[s]):
            continue
        part.parent[s] = part.parent[r]
        n = _shuffled_members(part, one, two, scratch[0])
        members, apart, together, out = (
            scratch[0, :n],
            scratch[1, :n],
            scratch[2, :n],
            scratch[3, :n],
        )
        for j in range(n):
            apart[j], together[j], out[j] = -1 if splitting else part.block[members[j]], r, -1
        apart[0], apart[1] = r, s
        place_all(net, part, members, out)
        odds = -_deal(net, part, members, together, r, r)
        place_all(net, part, members, out)
        odds += _deal(net, part, members, apart, r, s)
        if (math.log(draw(part)) < (odds if splitting else -odds)) != splitting:
            place_all(net, part, members, together)


@inline
def _partner(net: Network, part: Partition, node: int) -> int:
    """A node of the same side, most often two steps away. The partition plays no part."""
    if draw(part) < 0.1 or net.bounds[2 * node] == net.bounds[2 * node + 1]:
        low, high = _side(net, node)
        return _pick(part, low, high)
    for _ in range(2):
        node = i64(net.entries[_pick(part, net.bounds[2 * node], net.bounds[2 * node + 1]), 0])
    return node


@inline
def _shuffled_members(part: Partition, one: int, two: int, members: Nodes) -> int:
    """List the two nodes, then the rest of their blocks in random order; give their number."""
    members[0], members[1], n = one, two, 2
    r, s = part.block[one], part.block[two]
    for node in range(len(part.block)):
        if (part.block[u64(node)] == r) | (part.block[u64(node)] == s) and node not in (one, two):
            j = _pick(part, 2, n + 1)
            members[n] = members[j]
            members[j] = node
            n += 1
    return n


@kernel
def _deal(net: Network, part: Partition, members: Nodes, blocks: Nodes, r: int, s: int) -> float:
    """Put the nodes into ``r`` and ``s``, drawing where ``blocks`` is -1.

    Gives the gain in the log posterior, less the log chance of dealing them so.
    """
    total = 0.0
    for j in range(len(members)):
        node = i64(members[j])
        tally(net, part, node)
        if j < 2 or r == s:
            total += gain(net, part, node, i64(blocks[j]))
        else:
            first, second = gain(net, part, node, r), gain(net, part, node, s)
            either = max(first, second) + math.log1p(math.exp(-abs(first - second)))
            if blocks[j] < 0:
                blocks[j] = r if draw(part) < math.exp(first - either) else s
            total += either
        place(net, part, node, i64(blocks[j]), i64(1))
    return total
