"""Random walks of first and second order, drawn a step at a time from the graph alone."""

from typing import NamedTuple

from linkwise.arrays import Nodes, i64
from linkwise.compiling import inline, kernel
from linkwise.families.latent_space._choices import Choices, choose
from linkwise.kernels.selection import seek
from linkwise.streams import random_bits, uniform

_FEWEST_TRIALS = 8


class Bias(NamedTuple):
    """What multiplies an arc's weight. It is 1 if the previous node also has an arc to its head."""

    back: float = 1.0
    """1/p, for the arc to the previous node."""
    away: float = 1.0
    """1/q, for all others."""


@kernel
def draw_walks(arcs: Choices, bias: Bias, roots: Nodes, key: int, out: Nodes) -> None:
    """A walk from each root, which must have an arc.

    A dead end returns to the root, and that step is written as ``~root``.
    """
    plain = bias.back == 1 and bias.away == 1
    # Taking one step of every walk in turn lets their reads from memory overlap.
    for walk in range(len(roots)):
        out[walk, 0] = roots[walk]
    for step in range(1, out.shape[1]):
        for walk in range(len(roots)):
            stream = random_bits(key, walk * out.shape[1] + step)
            here, fresh = node_at(out[walk, step - 1]), step == 1 or out[walk, step - 1] < 0
            if arcs.indptr[here] == arcs.indptr[here + 1]:
                out[walk, step] = ~roots[walk]
            elif plain or fresh:
                out[walk, step] = choose(arcs, here, uniform(stream, i64(0)))
            else:
                previous = node_at(out[walk, step - 2])
                out[walk, step] = _biased_step(arcs, bias, previous, here, stream)


@inline
def node_at(entry: int) -> int:
    return i64(max(entry, ~entry))


@inline
def _biased_step(arcs: Choices, bias: Bias, previous: int, here: int, stream: int) -> int:
    """Propose an arc by weight, and accept it in proportion to its bias.

    What the way back has above the others' ceiling is a strip of its own, so a small p costs no
    rejections. After as many rejections as there are arcs, reading them all is cheaper.
    """
    ceiling, sure, strip = max(1.0, bias.away), min(1.0, bias.away), 0.0
    entry = _find(arcs, here, previous) if bias.back > ceiling else -1
    if entry >= 0:
        strip = (bias.back - ceiling) * _chance(arcs, here, entry)
    trials = _FEWEST_TRIALS + arcs.indptr[here + 1] - arcs.indptr[here]
    for trial in range(trials):
        height = uniform(stream, 2 * trial) * (ceiling + strip)
        if height >= ceiling:
            return previous
        head = choose(arcs, here, uniform(stream, 2 * trial + 1))
        if (height < sure and head != previous) or height < _bias(arcs, bias, previous, head):
            return head
    return _read_all(arcs, bias, previous, here, random_bits(stream, 2 * trials))


@kernel
def _read_all(arcs: Choices, bias: Bias, previous: int, here: int, stream: int) -> int:
    total, chosen = 0.0, previous
    for entry in range(arcs.indptr[here], arcs.indptr[here + 1]):
        head = i64(arcs.indices[entry])
        weight = _chance(arcs, here, entry) * _bias(arcs, bias, previous, head)
        total += weight
        if uniform(stream, entry) * total <= weight:
            chosen = head
    return chosen


@inline
def _bias(arcs: Choices, bias: Bias, previous: int, head: int) -> float:
    if head == previous:
        return bias.back
    return 1.0 if _find(arcs, previous, head) >= 0 else bias.away


@inline
def _chance(arcs: Choices, tail: int, entry: int) -> float:
    if len(arcs.chance):
        return arcs.chance[entry]
    return 1 / (arcs.indptr[tail + 1] - arcs.indptr[tail])


@inline
def _find(arcs: Choices, tail: int, head: int) -> int:
    """The entry of an arc, or -1."""
    stop = arcs.indptr[tail + 1]
    entry = seek(arcs.indices, arcs.indptr[tail], stop, head)
    return entry if entry < stop and arcs.indices[entry] == head else -1
