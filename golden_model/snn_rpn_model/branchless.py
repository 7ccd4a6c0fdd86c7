"""A choice that compiles to no branch.

Whether a neuron fires cannot be predicted, and a branch on it doubles a layer's time. LLVM makes branches of `min`
and `if ... else` as it sees fit, unless it is told this.
"""

from collections.abc import Callable
from typing import Any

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
