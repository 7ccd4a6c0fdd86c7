"""Decay over a neuron's age: a table gives coefficients, and DSP blocks apply them."""

from amaranth import Value
from amaranth.lib import wiring

from snn_rpn_hdl.arithmetic import MULTIPLY_LATENCY, multiply, round_product
from snn_rpn_hdl.fabric import Fabric
from snn_rpn_hdl.memories import IN_LOGIC, TABLE_LATENCY, table_lookup
from snn_rpn_hdl.stages import Stage, Staged
from snn_rpn_hdl.stalls import StreamPipeline


class _Stages:
    def __init__(self, age: Stage) -> None:
        self.looked_up = age.after(TABLE_LATENCY)
        self.operands = self.looked_up.next()  # a DSP block takes its operands from registers
        self.products = self.operands.after(MULTIPLY_LATENCY)
        self.rounded = self.products.next_if_fast()


class DecayUnit:
    """In `operand_stage`, `coefficients` is the word that the table holds for `age`. The host can `write` the table."""

    def __init__(
        self,
        pipe: StreamPipeline,
        name: str,
        table: list[int],
        write: wiring.PureInterface,
        age: Staged,
        in_logic: bool = False,
    ) -> None:
        self._pipe, self._stages = pipe, _Stages(age.stage)
        word = table_lookup(
            pipe.block, name, table, write, age.at(age.stage), pipe.advances, IN_LOGIC if in_logic else None
        )
        self.operand_stage = self._stages.operands
        self.coefficients = pipe.data(word, self._stages.looked_up).at(self.operand_stage)

    @staticmethod
    def latency(fabric: Fabric) -> int:
        """From an age to a `weighted_sum` that is ready for use."""
        return _Stages(fabric.entry).rounded - fabric.entry

    def weighted_sum(self, *terms: tuple[Value, Value]) -> Staged:
        """Each term is a coefficient and a value, both of `operand_stage`. The sum is rounded once."""
        first, *others = (multiply(self._pipe.m, coefficient, value) for coefficient, value in terms)
        return self._pipe.data(round_product(sum(others, first)), self._stages.products)
