"""A sparse matrix times a panel: a dense matrix with a row per node and ``LANES`` columns.

One pass over the links then serves that many sources, each in its own lane of a vector register.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from linkwise.arrays import Array, Nodes, Offsets
from linkwise.compiling import kernel
from linkwise.graph import Adjacency

LANES = 16
_LINE = 64


class Matrix(NamedTuple):
    """Adjacency lists with a value on every entry, as kernels take them."""

    indptr: Offsets
    indices: Nodes
    values: Array

    @classmethod
    def of(cls, lists: Adjacency, dtype: Any = np.float64) -> "Matrix":
        values = np.ones(len(lists.indices)) if lists.values is None else lists.values
        return cls(lists.indptr, lists.indices, values.astype(dtype, copy=False))


def panels(count: int, rows: int, dtype: Any = np.float64) -> Array:
    """Panels of zeros whose rows start on cache lines."""
    size = count * rows * LANES * np.dtype(dtype).itemsize
    raw = np.zeros(size + _LINE, np.uint8)
    start = -raw.ctypes.data % _LINE
    return raw[start : start + size].view(dtype).reshape(count, rows, LANES)


def _combine_rows(
    typing_context: Any, out: Any, row: Any, keep: Any, gain: Any, panel: Any, indices: Any,
    values: Any,
) -> Any:  # fmt: skip
    # Written as a loop over lanes, the sum would pass through memory at every link.
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source, nodes, weights = (
            context.make_array(signature.args[i])(context, builder, arguments[i])
            for i in (0, 4, 5, 6)
        )
        vector = ir.VectorType(context.get_value_type(out.dtype), LANES)

        def address(array: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])

        def times(factor: Any, lanes: Any) -> Any:
            single = builder.insert_element(vector(ir.Undefined), factor, cgutils.int32_t(0))
            first = ir.VectorType(cgutils.int32_t, LANES)(None)
            return builder.fmul(builder.shuffle_vector(single, single, first), lanes)

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, nodes.nitems) as loop:
            node, weight = (
                builder.load(builder.gep(a.data, [loop.index])) for a in (nodes, weights)
            )
            term = times(weight, builder.load(address(source, node), align=4))
            builder.store(builder.fadd(builder.load(total), term), total)
        place = address(target, arguments[1])
        kept = times(arguments[2], builder.load(place, align=4))
        builder.store(builder.fadd(kept, times(arguments[3], builder.load(total))), place, align=4)

    if out != panel or out.layout != "C" or values.dtype != out.dtype:
        return None
    return types.void(out, types.intp, out.dtype, out.dtype, panel, indices, values), generate


combine_rows = cast(Callable[..., None], intrinsic(_combine_rows))
"""``out[row] = keep * out[row] + gain * values @ panel[indices]``."""


@kernel
def multiply(matrix: Matrix, panel: Array, gain: float, keep: float, out: Array) -> None:
    """``out = gain * matrix @ panel + keep * out``."""
    for row in range(len(matrix.indptr) - 1):
        start, stop = matrix.indptr[row], matrix.indptr[row + 1]
        nodes, values = matrix.indices[start:stop], matrix.values[start:stop]
        combine_rows(out, row, keep, gain, panel, nodes, values)
