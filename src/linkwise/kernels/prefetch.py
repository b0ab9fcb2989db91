"""A hint that lets a kernel ask for memory a few steps before it needs it."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from linkwise.arrays import Array

_READ, _KEEP_CLOSE, _DATA = 0, 3, 1


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [address, *map(cgutils.int32_t, (_READ, _KEEP_CLOSE, _DATA))])

    return types.void(array, types.intp), generate


prefetch = cast(Callable[[Array, Any], None], intrinsic(_prefetch))
"""``prefetch(array, i)`` starts loading element ``i`` of the flat data. Any ``i`` is safe."""
