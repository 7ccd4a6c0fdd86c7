"""A choice, and a search for a bit, that compile to no branch.

Whether a neuron fires cannot be predicted, and a branch on it doubles a layer's time. LLVM makes branches of `min`
and `if ... else` as it sees fit, unless it is told this.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic


def _select(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    signature = if_false(condition, if_false, if_false)  # of types: result(arguments)
    return signature, generate


# `if_true if condition else if_false`, in the type of `if_false`. For kernels only.
choose: Callable[..., Any] = intrinsic(_select)


def _count_trailing_zeros(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


# The place of the lowest bit that is set in a 64-bit word. For kernels only.
lowest_bit: Callable[..., Any] = intrinsic(_count_trailing_zeros)
