"""Rows of a table turned into columns in registers. A loop that does so is ten times slower."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

TILE = 16


def _transpose_tile(
    typing_context: Any, table: Any, rows: Any, factors: Any, out: Any, column: Any, first: Any,
    stride: Any,
) -> Any:  # fmt: skip
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = zip(signature.args[:4], arguments, strict=False)
        table, rows, factors, out = (
            context.make_array(t)(context, builder, a).data for t, a in arrays
        )
        column, first, stride = arguments[4:]
        vector, order = ir.VectorType(ir.FloatType(), TILE), ir.VectorType(ir.IntType(32), TILE)

        def at(data: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())

        starts = (builder.load(builder.gep(rows, [column.type(e)])) for e in range(TILE))
        lines = [builder.load(at(table, builder.add(s, column)), align=4) for s in starts]
        half = TILE // 2
        zips = [order([base + e // 2 + TILE * (e % 2) for e in range(TILE)]) for base in (0, half)]
        for _ in range(TILE.bit_length() - 1):  # four perfect shuffles make a transposition
            lines = [
                builder.shuffle_vector(lines[e], lines[e + half], z)
                for e in range(half)
                for z in zips
            ]
        scale = builder.load(at(factors, column.type(0)), align=4)
        for k, line in enumerate(lines):
            slot = builder.add(first, builder.mul(builder.add(column, column.type(k)), stride))
            builder.store(builder.fmul(line, scale), at(out, slot), align=4)

    return types.void(table, rows, factors, out, types.int64, types.int64, types.int64), generate


transpose_tile = cast(Callable[..., None], intrinsic(_transpose_tile))
"""``transpose_tile(table, rows, factors, out, column, first, stride)``, on flat float32 data.

For 16 values of e, and 16 of k from ``column`` on, it sets ``out[first + k * stride + e]`` to
``factors[e] * table[rows[e] + k]``.
"""
