"""Small operators, spelled so that they stay fast and out of the DSP blocks."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from snn_rpn_hdl.stages import Pipeline, Stage, Staged
from snn_rpn_model.spec.tables import COEFFICIENT_FRACTION_BITS

MULTIPLY_LATENCY = 1
TERMS_PER_CLOCK = 4  # of a count of ones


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


def divide(pipe: Pipeline, dividend: Value, divisor: int, quotient_bits: int, stage: Stage) -> Staged:
    """By a constant, at one dividend a clock. The quotient takes a stage for each of its bits."""
    quotient: Value = Cat()
    for place in reversed(range(quotient_bits)):
        reduced = dividend - (divisor << place)
        left_over = Mux(reduced[-1], dividend, reduced)[: ((divisor << place) - 1).bit_length()]
        dividend, quotient = (
            pipe.data(value, stage).at(stage.next()) for value in (left_over, Cat(~reduced[-1], quotient))
        )
        stage = stage.next()
    return pipe.data(quotient, stage)


def count_ones(pipe: Pipeline, bits: Value, stage: Stage) -> Staged:
    """The count is ready in `counted_stage`."""
    terms, most = list(bits), 1
    while len(terms) > 1:
        most = min(most * TERMS_PER_CLOCK, len(bits))
        sums = (_sum(terms[start : start + TERMS_PER_CLOCK]) for start in range(0, len(terms), TERMS_PER_CLOCK))
        terms, stage = [pipe.data(total[: most.bit_length()], stage).at(stage.next()) for total in sums], stage.next()
    return pipe.data(terms[0], stage)


def counted_stage(stage: Stage, bits: int) -> Stage:
    return stage if bits == 1 else counted_stage(stage.next(), -(-bits // TERMS_PER_CLOCK))


def _sum(terms: list[Value]) -> Value:
    half = len(terms) // 2
    return _sum(terms[:half]) + _sum(terms[half:]) if half else terms[0]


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
