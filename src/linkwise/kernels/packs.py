"""Sixteen single-precision numbers as one value, which kernels keep in vector registers.

The compiler vectorises one loop at a time; packs let a kernel hold a whole tile of a matrix product
in registers. Indices count through an array's flat data, and are never checked.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from linkwise.arrays import Singles
from linkwise.kernels.lanes import LANES, panels

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _PackType(types.Type):
    pass


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)  # type: ignore[no-untyped-call]


_PACK = _PackType("pack")


def packed(rows: int, columns: int) -> Singles:
    """Zeros, with each row widened to whole packs that start on cache lines."""
    return panels(rows, -(-columns // LANES), np.float32).reshape(rows, -1)


def _operation(typing: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typing))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _lanes(numbers: Any) -> Any:
    return ir.VectorType(cgutils.int32_t, LANES)(list(numbers))


@_operation
def load(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_PACK(array, types.intp), generate) if array.dtype == types.float32 else None


@_operation
def store(typing_context: Any, array: Any, index: Any, pack: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _PACK), generate


@_operation
def splat(typing_context: Any, number: Any) -> Any:
    """The number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(one, one, _lanes([0] * LANES))

    return _PACK(types.float32), generate


@_operation
def fma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[:2], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return _PACK(_PACK, _PACK, _PACK), generate


@_operation
def fold(typing_context: Any, a: Any, b: Any) -> Any:
    """The sums of neighbouring lanes: those of ``a``, then those of ``b``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves = (_lanes(range(first, 2 * LANES, 2)) for first in (0, 1))
        return builder.fadd(*(builder.shuffle_vector(*arguments, half) for half in halves))

    return _PACK(_PACK, _PACK), generate
