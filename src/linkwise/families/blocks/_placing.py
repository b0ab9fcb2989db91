"""Taking a node out of a partition, putting it in, and what that does to the posterior.

A node is first tallied. The other steps then serve that node until the next is tallied.
"""

import math

from linkwise.arrays import Floats, Nodes, i64, u32, u64
from linkwise.compiling import inline, kernel, vector_kernel
from linkwise.families.blocks._cells import (
    is_roomy,
    log_ratio,
    log_rising,
    rate_evidence,
    rising_growth,
)
from linkwise.families.blocks._layout import (
    BETWEEN,
    BLOCKS,
    DEGREE,
    DRAWS,
    INSIDE,
    MASS,
    N_TOTALS,
    SIZE,
    SLOTS,
    TOUCHED,
    VALUE_PRIOR,
    Network,
    Partition,
)
from linkwise.streams import uniform

_FEW_CROWDED = 16


@inline
def draw(part: Partition) -> float:
    part.counters[DRAWS] += 1
    return uniform(part.key, part.counters[DRAWS])


@inline
def mirror(net: Network, view: int) -> int:
    """The same relation seen from the other end. It also turns a way around."""
    return view ^ (net.ways - 1)


@inline
def empty_slot(part: Partition) -> int:
    """The first slot without a block, or -1."""
    for slot in range(len(part.parent)):
        if not part.totals[SIZE, slot]:
            return slot
    return -1


@inline
def pairs_between(net: Network, part: Partition, way: int, r: int, s: int) -> float:
    """The observed pairs of two different blocks."""
    pairs = part.totals[MASS + way, r] * part.totals[MASS + mirror(net, way), s]
    return pairs if net.counted else pairs - part.links[net.n_relations * net.ways + way, r, s]


@inline
def pairs_inside(net: Network, part: Partition, r: int, sent: float, received: float) -> float:
    """The observed pairs inside a block, if it had this much more mass."""
    sent += part.totals[MASS, r]
    received += part.totals[MASS + net.ways - 1, r]
    pairs = sent * (received - net.no_self_pairs) * net.ways / 2
    return pairs if net.counted else pairs - part.links[net.n_relations * net.ways, r, r]


@kernel
def tally(net: Network, part: Partition, node: int) -> None:
    """Count the node's links to each block."""
    for j in range(part.counters[TOUCHED]):
        part.tally[u64(part.touched[j, 0]), u64(part.touched[j, 1])] = 0
    touched = u64(0)
    for j in range(u64(net.bounds[2 * node]), u64(net.bounds[2 * node + 2])):
        view, s = u64(net.entries[j, 1]), part.block[u64(net.entries[j, 0])]
        if s >= 0:
            part.touched[touched, 0], part.touched[touched, 1] = view, s
            touched += u64(part.tally[view, u64(s)] == 0)
            part.tally[view, u64(s)] += net.entries[j, 2]
    part.counters[TOUCHED] = touched


@kernel
def place(net: Network, part: Partition, node: int, r: int, sign: int) -> None:
    """Put the node into block ``r``, or with ``sign`` -1 take it out."""
    for j in range(u64(part.counters[TOUCHED])):
        view, s = u64(part.touched[j, 0]), u64(part.touched[j, 1])
        back, change = u64(mirror(net, part.touched[j, 0])), sign * part.tally[view, s]
        part.links[view, u64(r), s] += change
        part.row_sums[view, u64(r)] += change
        if s != u64(r) or back != view:
            part.links[back, s, u64(r)] += change
            part.row_sums[back, s] += change
    for way in range(net.ways if net.loops[node] else 0):
        part.links[way, r, r] += sign * net.loops[node]
        part.row_sums[way, r] += sign * net.loops[node]
    for j in range(net.token_bounds[node], net.token_bounds[node + 1]):
        part.values[r, int(net.tokens[j, 0])] += sign
        part.values[r, int(net.tokens[j, 1])] += sign
    for total in range(N_TOTALS):
        part.totals[total, r] += sign * net.shares[node, total]
    part.block[node] = r if sign > 0 else -1
    if part.totals[SIZE, r] == (sign > 0):
        part.children[part.parent[r]] += sign
        part.counters[BLOCKS] += sign
        part.counters[SLOTS] = max(part.counters[SLOTS], r + 1)


@kernel
def place_all(net: Network, part: Partition, nodes: Nodes, blocks: Nodes) -> None:
    """Move each node to its block, or out if that is -1."""
    for j in range(len(nodes)):
        node = i64(nodes[j])
        if part.block[node] != blocks[j]:
            tally(net, part, node)
            if part.block[node] >= 0:
                place(net, part, node, i64(part.block[node]), i64(-1))
            if blocks[j] >= 0:
                place(net, part, node, i64(blocks[j]), i64(1))


@inline
def gain(net: Network, part: Partition, node: int, r: int) -> float:
    """The change in the log posterior if the node, which is out, joins block ``r``."""
    return linked_gain(net, part, node, r) + unlinked_gain(net, part, node, r)


@vector_kernel
def linked_gain(net: Network, part: Partition, node: int, r: int) -> float:
    """The part of :func:`gain` that takes time in proportion to the node's links."""
    total = _block_gain(net, part, node, r) + _inside_gain(net, part, node, r)
    shift, product = net.ways - 1, 1.0
    for j in range(u64(part.counters[TOUCHED])):
        view, s = i64(part.touched[j, 0]), u64(part.touched[j, 1])
        if s == u64(r) or view >> shift == net.n_relations:
            continue
        way, new, links = view & shift, part.tally[u64(view), s], part.links[u64(view), u64(r), s]
        a = part.shape[u64(view >> shift), BETWEEN]
        room = part.rate[u64(view), u64(part.parent[r]), u64(part.parent[s])]
        room += pairs_between(net, part, way, r, i64(s))
        room += net.shares[node, MASS + way] * part.totals[u64(MASS + mirror(net, way)), s]
        if not net.counted:
            room -= links + new + part.tally[net.n_relations * net.ways + way, s]
        if new == 1:
            product *= (links + a) / room
            if not 1e-200 < product < 1e200:
                total, product = total + math.log(product), 1.0
        else:
            total += log_rising(links + a, new)
            total -= new * log_ratio(room, 1.0) if net.counted else log_rising(room, new)
    return total + log_ratio(product, 1.0)


@inline
def _block_gain(net: Network, part: Partition, node: int, r: int) -> float:
    """From the prior on partitions, the attributes, and the shares of a block's degree."""
    size = part.totals[SIZE, r]
    if size:
        total = net.size_power * log_ratio(size, 1.0)
    else:
        siblings = part.children[part.parent[r]] + 1 / len(part.children)
        total = log_ratio(net.concentration * siblings, part.counters[BLOCKS] + 1.0)
    for j in range(net.token_bounds[node], net.token_bounds[node + 1]):
        alike, any_value = (
            part.values[r, int(net.tokens[j, 0])],
            part.values[r, int(net.tokens[j, 1])],
        )
        total += log_ratio(alike + VALUE_PRIOR, any_value + net.tokens[j, 2])
    for way in range(net.ways if net.counted else 0):
        if net.shares[node, MASS + way]:
            g, mass, degree = (
                net.degree_prior,
                part.totals[MASS + way, r],
                part.totals[DEGREE + way, r],
            )
            more_mass, more_degree = net.shares[node, MASS + way], net.shares[node, DEGREE + way]
            total += (degree + more_degree) * log_ratio(mass + more_mass, 1.0)
            total -= log_rising((size + 1) * g, degree + more_degree)
            if size:
                total -= degree * log_ratio(mass, 1.0) - log_rising(size * g, degree)
    return total


@inline
def _inside_gain(net: Network, part: Partition, node: int, r: int) -> float:
    """From the cell of the block with itself."""
    before = pairs_inside(net, part, r, 0.0, 0.0)
    after = pairs_inside(
        net, part, r, net.shares[node, MASS], net.shares[node, MASS + net.ways - 1]
    )
    for way in range(0 if net.counted else net.ways):
        after -= part.tally[net.n_relations * net.ways + way, r]
    total = 0.0
    for relation in range(net.n_relations):
        links, new = part.links[relation * net.ways, r, r], net.loops[node]
        for way in range(net.ways):
            new += part.tally[relation * net.ways + way, r]
        a, b = part.shape[relation, INSIDE], part.inside_rate[relation]
        total += log_rising(a + links, new) if new else 0.0
        total += rate_evidence(net.counted, links + new, after, a, b)
        total -= rate_evidence(net.counted, links, before, a, b)
    return total


@vector_kernel
def unlinked_gain(net: Network, part: Partition, node: int, r: int) -> float:
    """The rest of :func:`gain`: the cost of the pairs that the node brings to the block's cells."""
    total, slots = 0.0, u64(part.counters[SLOTS])
    for view in range(net.n_relations * net.ways):
        way = view & (net.ways - 1)
        more, mass = net.shares[node, MASS + way], part.totals[MASS + way, r]
        if not more:
            continue
        a, rates = part.shape[view // net.ways, BETWEEN], part.rate[view, part.parent[r]]
        links, masses = part.links[view, r], part.totals[MASS + mirror(net, way)]
        if net.counted:
            for s in range(slots):
                room = mass * masses[s] + rates[u32(part.parent[s])]
                total -= (links[s] + a) * (s != u64(r)) * log_ratio(room + more * masses[s], room)
        else:
            hidden = net.n_relations * net.ways + way
            unknown, new_unknown = part.links[hidden, r], part.tally[hidden]
            total -= _flips_cost(part, r, a, mass, masses, links, unknown, new_unknown, rates)
    return total


@vector_kernel
def _flips_cost(
    part: Partition, r: int, a: float, mass: float, masses: Floats, links: Nodes, unknown: Nodes,
    new_unknown: Nodes, rates: Floats,
) -> float:  # fmt: skip
    """Most cells have few links, and take a series with a fifth of the general form's divisions."""
    slots, cost, crowded = u64(part.counters[SLOTS]), 0.0, 0

    def cell(s: int) -> tuple[float, float, float]:
        room = mass * masses[s] - unknown[s] + rates[u32(part.parent[s])] - links[s]
        return room, links[s] + a, (masses[s] - new_unknown[s]) * (s != u64(r))

    for s in range(slots):
        room, steps, new = cell(s)
        crowded += (new > 0) & (not is_roomy(room, steps))
    if crowded * _FEW_CROWDED > slots:
        for s in range(slots):
            room, steps, new = cell(s)
            cost += log_rising(room + steps, new) - log_rising(room, new)
        return cost
    for s in range(slots):
        room, steps, new = cell(s)
        roomy = is_roomy(room, steps)
        cost += rising_growth(room if roomy else 9.0, steps, new if roomy else 0.0)
    for s in range(slots):
        if not crowded:
            break
        room, steps, new = cell(s)
        if new > 0 and not is_roomy(room, steps):
            cost += log_rising(room + steps, new) - log_rising(room, new)
            crowded -= 1
    return cost
