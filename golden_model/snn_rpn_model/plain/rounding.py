"""The one rounding rule."""

from snn_rpn_model.spec.tables import COEFFICIENT_FRACTION_BITS


def rounded(product: int) -> int:
    """Drops the fraction bits that a table's coefficient brought: to nearest, halves up."""
    return (product + 2 ** (COEFFICIENT_FRACTION_BITS - 1)) >> COEFFICIENT_FRACTION_BITS
