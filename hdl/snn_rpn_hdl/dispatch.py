"""Deals the windows that hold a spike out to the convolution's engines."""

from amaranth import Const, Module, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.fabric import Fabric
from snn_rpn_hdl.lateral import excitation_signature
from snn_rpn_hdl.stages import Pipeline
from snn_rpn_hdl.tokens import Token, pass_signature, window_token
from snn_rpn_model.spec.config import Config


class Dispatcher(wiring.Component):
    """Holds a spike as its `head` until every window that has no engine of its own has had a turn.

    The neurons of a lateral pass and of a poll go through the head too, each as a single window.
    """

    def __init__(self, config: Config, fabric: Fabric) -> None:
        self._banking = Banking(config)
        self.head_stage = fabric.entry.next()
        self._address_stage = self.head_stage.next_if_fast()
        self.engine_stage = self._address_stage.next_if_fast()
        self.latency = self.engine_stage - fabric.entry
        request = data.StructLayout(
            {
                "valid": 1,  # the engine updates a neuron
                "visits": 1,  # or it only reads one, for the poll
                "address": range(self._banking.depth),
            }
        )
        super().__init__(
            {
                # At the layer's entry:
                "entering": In(1),  # the layer takes `token`
                "token": In(window_token(config)),  # a spike, a tick or a frame
                "excitation": In(excitation_signature(config)),  # from the lateral pass
                "visit": In(pass_signature(config)),  # from the poll, which follows that
                "holds": Out(1),  # the head needs another turn, so nothing may enter
                # In `head_stage`:
                "valid": Out(1),  # the head holds a token
                "head": Out(window_token(config)),  # that token
                "spike": Out(1),  # it is a spike
                "first_turn": Out(1),  # it is a spike, and has had no turn before this one
                # In `engine_stage`:
                "requests": Out(data.ArrayLayout(request, config.engines)),  # what each engine does
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, banking = Module(), self._banking
        head = Signal(self.head.shape(), reset_less=True)
        back_x, back_y = Signal(), Signal()  # this turn is for the window before the last, along that axis
        more_x = head.x.in_previous & ~back_x & (not banking.split_x)
        more_y = head.y.in_previous & ~back_y & (not banking.split_y)
        m.d.comb += [
            self.head.eq(head),
            self.spike.eq(self.valid & (head.kind == Token.SPIKE)),
            self.first_turn.eq(self.spike & ~back_x & ~back_y),
            self.holds.eq(self.spike & (more_x | more_y)),
        ]
        with m.If(self.holds):
            m.d.sync += [back_x.eq(more_x), back_y.eq(back_y | ~more_x)]
        with m.Else():
            m.d.sync += [head.eq(self.token), self.valid.eq(self.entering), back_x.eq(0), back_y.eq(0)]

        excites, visits = Signal(), Signal()
        m.d.sync += [excites.eq(self.excitation.valid), visits.eq(self.visit.valid)]
        for source in (self.visit, self.excitation):  # the later one wins
            with m.If(source.active):
                for windows, neuron in ((head.x, source.column), (head.y, source.row)):
                    m.d.sync += [windows.last.eq(neuron), windows.in_previous.eq(0)]

        pipe = Pipeline(m)
        for request, (parity_x, parity_y) in zip(self.requests, banking.parities, strict=True):
            column, reaches_x = _window_of_engine(head.x, banking.split_x, parity_x, back_x)
            row, reaches_y = _window_of_engine(head.y, banking.split_y, parity_y, back_y)
            valid = pipe.flag((self.spike | excites) & reaches_x & reaches_y, self.head_stage)
            place = (pipe.data(index, self.head_stage).at(self._address_stage) for index in (column, row))
            address = pipe.data(banking.address(*place), self._address_stage)
            m.d.comb += [
                request.valid.eq(valid.at(self.engine_stage)),
                request.visits.eq(pipe.flag(visits & reaches_x & reaches_y, self.head_stage).at(self.engine_stage)),
                request.address.eq(address.at(self.engine_stage)),
            ]
        return m


def _window_of_engine(windows: data.View, split: int, parity: int, back: Value) -> tuple[Value, Value]:
    """Along one axis: where in its bank an engine finds its window, and whether that window holds the pixel."""
    bits = len(windows.last)
    if not split:
        return (windows.last - back)[:bits], Const(1)
    return (windows.last - parity)[:bits][1:], (windows.last[:1] == parity) | windows.in_previous
