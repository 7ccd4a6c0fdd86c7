"""Which engine holds which convolution neuron.

A pixel lies in at most 2×2 windows. Neurons are dealt out by the parity of their column, and with four engines of
their row too, so that those windows belong to different engines.
"""

from amaranth import Value
from amaranth.lib import data

from snn_rpn_hdl.arithmetic import times
from snn_rpn_hdl.tokens import Token, cell_layout
from snn_rpn_model.spec.background import least_count_bits
from snn_rpn_model.spec.config import Config


class Banking:
    """Each engine has a bank of `depth` neurons, in rows of `pitch`."""

    def __init__(self, config: Config) -> None:
        self.split_x, self.split_y = int(config.engines > 1), int(config.engines > 2)  # parity bits
        self.parities = [(x, y) for y in range(1 + self.split_y) for x in range(1 + self.split_x)]
        self.pitch = -(-config.x.neurons >> self.split_x)
        self.depth = max(self.pitch * -(-config.y.neurons >> self.split_y), 2)
        mark = {"fired": 1, "address": range(self.depth), "least_count": least_count_bits(config)}
        self.marks = data.ArrayLayout(data.StructLayout(mark), config.engines)
        self.token = data.StructLayout(
            {
                "kind": Token,
                "first_turn": 1,  # with fewer than four engines a spike takes several turns, and a token for each
                "cell": cell_layout(config),  # where the spike is counted
                "marks": self.marks,  # for each engine, the neuron that it updated and whether that fired
            }
        )

    def address(self, bank_column: Value, bank_row: Value) -> Value:
        return (times(bank_row, self.pitch) + bank_column)[: (self.depth - 1).bit_length()]
