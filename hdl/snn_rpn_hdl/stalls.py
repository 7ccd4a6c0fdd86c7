"""Stalls and handshakes, for every streaming block."""

from amaranth import Const, EnableInserter, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.hdl import ShapeLike, ValueLike
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.stages import Pipeline, Stage, delay_flag


class SkidBuffer(wiring.Component):
    """Makes `i.ready` a register. One item a clock, latency 0."""

    latency = 0

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(shape)),  # ready whenever the buffer is empty
                "o": Out(stream.Signature(shape)),  # the same items
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        empty = Signal(init=1)
        held = Signal(len(Value.cast(self.i.payload)), reset_less=True)
        with m.If(empty):
            m.d.sync += held.eq(self.i.payload)
        m.d.sync += empty.eq(self.o.ready | ~self.o.valid)
        m.d.comb += [
            self.i.ready.eq(empty),
            self.o.valid.eq(self.i.valid | ~empty),
            self.o.payload.eq(Mux(empty, self.i.payload, held)),
        ]
        return m


class StreamPipeline(Pipeline):
    """The stallable part of a block. Its stages, and whatever is put in `m`, stand still while the output is held up.

    It ends in `give`, and never looks at the output's `ready`. Without `skid`, a stall passes back in the same clock.
    What must go on during a stall belongs in `block`.
    """

    def __init__(self, block: Module, output: stream.Interface, skid: bool) -> None:
        self.m, self.block, self._output = Module(), block, output
        super().__init__(self.m)
        self.advances: Value = Signal()
        self.room: Value = Const(1)  # for another item that the block makes by itself
        if skid:
            block.submodules.skid = buffer = SkidBuffer(output.payload.shape())
            wiring.connect(block, buffer.o, wiring.flipped(output))
            self._output = buffer.i
        block.d.comb += self.advances.eq(self._output.ready if skid else output.ready | ~output.valid)
        block.submodules.pipeline = EnableInserter(self.advances)(self.m)

    def take(self, source: stream.Interface, when: ValueLike = 1) -> Value:
        """Accepts from a stream. For use in `m`, the result says whether an item enters on this clock."""
        self.block.d.comb += source.ready.eq(self.advances & when)
        return source.valid & when

    def give(self, valid: Value, payload: ValueLike) -> None:
        self.m.d.comb += [self._output.valid.eq(valid), self._output.payload.eq(payload)]


class Outlet(wiring.Component):
    """A register, then a skid buffer, so that no path runs through. One item a clock, latency 1."""

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(shape)),  # items in
                "o": Out(stream.Signature(shape)),  # the same items
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, entry = Module(), Stage()
        pipe = StreamPipeline(m, self.o, skid=True)
        valid, item = pipe.flag(pipe.take(self.i), entry), pipe.data(self.i.payload, entry)
        pipe.give(valid.at(entry.next()), item.at(entry.next()))
        return m


class FreePipeline(StreamPipeline):
    """Never stands still, since on a large chip no stall could reach all of its memories in one clock.

    It ends in a queue, and takes an item only if that has `room` for all that may be `in_flight` as well.
    """

    QUEUE_LATENCY = 3
    _SPARE = 5  # places that keep the flow unbroken

    def __init__(self, block: Module, output: stream.Interface, in_flight: int, least_depth: int = 0) -> None:
        self.m, self.block = Module(), block
        Pipeline.__init__(self, self.m)
        block.submodules.pipeline = self.m
        unseen = in_flight + 3  # by `room`, which is two registers behind the queue
        depth = max(1 << (unseen + self._SPARE - 1).bit_length(), least_depth)
        block.submodules.queue = self.queue = queue = SyncFIFOBuffered(
            width=len(Value.cast(output.payload)), depth=depth + 1
        )
        self.advances, self.room, self._output = Const(1), Signal(), queue.w_stream
        block.d.sync += self.room.eq(delay_flag(block, queue.level < depth - unseen))

        block.submodules.outlet = outlet = Outlet(output.payload.shape())
        wiring.connect(block, queue.r_stream, outlet.i)
        wiring.connect(block, outlet.o, wiring.flipped(output))

    def take(self, source: stream.Interface, when: ValueLike = 1) -> Value:
        return super().take(source, self.room & when)
