"""Inner products of rows of two matrices: of listed pairs, and the best in a block of all pairs."""

from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles, f32, i64, u32, u64
from linkwise.compiling import kernel, vector_kernel
from linkwise.kernels.selection import Lists, Mask, offer, offerable, worst_slot

_RUN = 128


@vector_kernel
def row_products(left: Array, right: Array, sources: Nodes, targets: Nodes, out: Floats) -> None:
    """``out[i] = left[sources[i]] . right[targets[i]]``, summed in double precision."""
    for i in range(len(sources)):
        source, target, total = u32(sources[i]), u32(targets[i]), 0.0
        for column in range(u64(left.shape[1])):
            total += (left[source, column] + 0.0) * right[target, column]
        out[i] = total


@kernel
def offer_block(
    sources: Nodes, rows: Offsets, targets: Nodes, scores: Singles, mask: Mask, k: int,
    bars: Singles, out: Lists,
) -> None:  # fmt: skip
    """Offer the scores of ``sources[rows]`` with ``targets`` to lists of ``k`` slots each.

    ``bars`` holds the score to reach. Nearly every run of a row fails one vectorised test of it.
    """
    for number, i in enumerate(rows):
        row, bar, worst = scores[number], bars[i], worst_slot(i * k, k)
        for start in range(0, len(targets), _RUN):
            first, stop, found = u64(start), u64(min(start + _RUN, len(targets))), False
            for j in range(first, stop):
                found |= row[j] >= bar
            for j in range(first, stop if found else first):
                if row[j] >= bar and offerable(mask, i64(sources[i]), i64(targets[j])):
                    size = offer(out, i * k, out.counts[i], k, i64(targets[j]), row[j] + 0.0)
                    out.counts[i] = size
                    if size == k:
                        bar = bars[i] = f32(out.scores[worst])
