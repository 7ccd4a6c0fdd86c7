"""Small operators, spelled so that they stay fast and out of the DSP blocks."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from snn_rpn_model.spec.tables import COEFFICIENT_FRACTION_BITS

MULTIPLY_LATENCY = 1


def times(value: Value, constant: int) -> Value:
    """A product by shifts and adds, with a run of ones costing two terms."""
    width = max(((2 ** len(value) - 1) * constant).bit_length(), 1)
    product: Value = Const(0)
    for shift in range(constant.bit_length() + 1):
        if constant >> shift & 3 == 3:
            product, constant = product - (value << shift), constant + (1 << shift)
        elif constant >> shift & 1:
            product, constant = product + (value << shift), constant - (1 << shift)
    return product[:width]


def multiply(m: Module, a: Value, b: Value) -> Value:
    """A product for a DSP block, `MULTIPLY_LATENCY` later. Both operands should come from registers."""
    # Without `keep`, Yosys merges this register into a neighbouring iCE40 DSP, and can lose the product.
    product = Signal(len(a) + len(b), reset_less=True, attrs={"keep": 1})
    m.d.sync += product.eq(a * b)
    return product


def reciprocal(divisor: int, below: int) -> tuple[int, int]:
    """The least (factor, shift) for which n * factor >> shift equals n // divisor, for every n below a bound."""
    shift = 0
    while any(n * -(-(2**shift) // divisor) >> shift != n // divisor for n in range(below)):
        shift += 1
    return -(-(2**shift) // divisor), shift


def divide_step(remainder: Value, next_bit: Value, divisor: Value) -> tuple[Value, Value]:
    """Long division, taking the dividend from its top bit: the new remainder, and a bit of the quotient."""
    shifted = Cat(next_bit, remainder)
    reduced = shifted - divisor
    return Mux(reduced[-1], shifted, reduced), ~reduced[-1]


def saturate(value: Value, bits: int) -> Value:
    return value[:bits] | value[bits:].any().replicate(bits)


def subtract_or_zero(value: Value, amount: Value) -> Value:
    difference = value - amount
    return Mux(difference[-1], 0, difference[: len(value)])


def greater_of(one: Value, other: Value) -> Value:
    return Mux(one > other, one, other)


def step_around(place: Value, step: int, size: int) -> Value:
    """(place + step) % size, for a place below `size` and a step up to it."""
    return Mux(place >= size - step, place - (size - step), place + step)[: len(place)]


def round_product(product: Value) -> Value:
    """Drops the fraction bits that a table's coefficient brought."""
    return (product + (1 << (COEFFICIENT_FRACTION_BITS - 1)))[COEFFICIENT_FRACTION_BITS:]


def pick(choices: list[tuple[Value, Value]]) -> Value:
    """The value whose flag is set, or 0. At most one may be."""
    terms: list[Value] = [Mux(flag, value, 0) for flag, value in choices]
    while len(terms) > 1:
        terms = [*terms[2:], terms[0] | terms[1]]
    return terms[0]
