"""From the input stream to the core: decoder, FIFO and time guard."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.axi.evt2 import Evt2Decoder
from snn_rpn_hdl.axi.evt3 import Evt3Decoder
from snn_rpn_hdl.axi.overflow import DroppingFifo
from snn_rpn_hdl.axi.register_slice import RegisterSlice
from snn_rpn_hdl.registers import setting_ports
from snn_rpn_hdl.stages import delay_flag
from snn_rpn_hdl.time_guard import TimeGuard, stamped_word
from snn_rpn_hdl.tokens import input_word
from snn_rpn_model.spec.axi import InputPort
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.time_guard import TIME_REGISTERS
from snn_rpn_model.spec.words import Kind

DECODERS: dict[str, type[Evt2Decoder | Evt3Decoder]] = {"evt2": Evt2Decoder, "evt21": Evt2Decoder, "evt3": Evt3Decoder}


class Reception(wiring.Component):
    """Decodes a word a clock while `open`. A pulse on `flush` puts a flush word behind all the words taken so far.

    It holds up the input to make a place for that word. With a FIFO it may not, and waits for a clock that has none.
    """

    def __init__(self, port: InputPort) -> None:
        self._port, words = port, port.words
        super().__init__(
            {
                "i": In(stream.Signature(words.bits)),  # TDATA, in the input format
                "tkeep": In(words.bits // 8),  # for a format that has sidebands
                "o": Out(stream.Signature(stamped_word(words.stamp.bits, words.pixels))),  # on the camera's clock
                "open": In(1),  # input may be taken
                "swap_halves": In(1, init=port.swap_halves),  # of each beat of EVT 2.1
                "flush": In(1),  # a pulse asks for a flush word
                "flushing": Out(1),  # until that word has left
                "untimed": Out(32),  # as the decoder counts them
                "short_beats": Out(32),  # counts the beats skipped for their TKEEP
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.input_slice = port = RegisterSlice(len(self.i.payload))
        stages: list[wiring.Component] = [port]
        if self._port.format in DECODERS:
            m.submodules.decoder = decoder = DECODERS[self._port.format](self._port.words)
            wiring.connect(m, port.o, decoder.i)
            m.d.comb += self.untimed.eq(decoder.untimed)
            stages.append(decoder)
        beat, is_whole = self._beat(m) if self._port.sidebands else (self.i.payload, 1)
        m.d.comb += [port.i.payload.eq(beat), port.i.valid.eq(self.i.valid & is_whole), self.i.ready.eq(port.i.ready)]

        words, offers_flush = stages[-1].o, Signal()
        if self._port.fifo_depth:
            has_drained = delay_flag(m, self.flushing, len(stages) - 1)  # nothing holds the words up
            m.d.comb += [port.open.eq(self.open), offers_flush.eq(self.flushing & has_drained & ~words.valid)]
        else:
            is_empty = ~port.i.ready & ~Cat(stage.o.valid for stage in stages).any()
            m.d.comb += port.open.eq(self.open & ~self.flushing)
            m.d.sync += offers_flush.eq(Mux(offers_flush, ~self.o.ready, self.flushing & is_empty))
        m.d.comb += [
            words.ready.eq(self.o.ready),
            self.o.valid.eq(words.valid | offers_flush),
            self.o.payload.eq(words.payload),
        ]
        with m.If(offers_flush):
            m.d.comb += self.o.payload.kind.eq(Kind.FLUSH)
        m.d.sync += self.flushing.eq(self.flush | (self.flushing & ~(offers_flush & self.o.ready)))
        return m

    def _beat(self, m: Module) -> tuple[Value, Value]:
        """TKEEP counts only once it has been all ones, so a design that leaves it open or low loses nothing."""
        has_all_bytes, is_driven = self.tkeep.all(), Signal()
        is_whole, moves = ~is_driven | has_all_bytes, self.i.valid & self.i.ready
        with m.If(moves & has_all_bytes):
            m.d.sync += is_driven.eq(1)
        with m.If(delay_flag(m, moves & ~is_whole)):
            m.d.sync += self.short_beats.eq(self.short_beats + 1)
        beat = self.i.payload
        return Mux(self.swap_halves, beat.rotate_left(len(beat) // 2), beat), is_whole


class Intake(wiring.Component):
    """One word a clock while `open`. Its other ports are those of its parts."""

    def __init__(self, config: Config, port: InputPort) -> None:
        self._reception = Reception(port)
        self._fifo = DroppingFifo(port.words, port.fifo_depth) if port.fifo_depth else None
        self._guard = TimeGuard(config, port.words.stamp, port.words.pixels)
        super().__init__(
            {
                **self._reception.signature.members,
                "o": Out(stream.Signature(input_word(port.lanes))),  # words for the core
                "overflowed": Out(32),
                **setting_ports(config, "frame_us"),
                **{name: Out(32) for name in TIME_REGISTERS},
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.reception = reception = self._reception
        m.submodules.time_guard = guard = self._guard
        wiring.connect(m, wiring.flipped(self.i), reception.i)
        if self._fifo is None:
            wiring.connect(m, reception.o, guard.i)
        else:
            m.submodules.fifo = fifo = self._fifo
            wiring.connect(m, reception.o, fifo.i)
            wiring.connect(m, fifo.o, guard.i)
            m.d.comb += self.overflowed.eq(fifo.overflowed)

        flush_inside = Signal()
        with m.If(reception.flushing):
            m.d.sync += flush_inside.eq(1)
        with m.Elif(self.o.valid & self.o.ready & (self.o.payload.kind == Kind.FLUSH)):
            m.d.sync += flush_inside.eq(0)
        m.d.comb += [
            *(getattr(reception, name).eq(getattr(self, name)) for name in ("tkeep", "open", "swap_halves", "flush")),
            *(getattr(self, name).eq(getattr(reception, name)) for name in ("untimed", "short_beats")),
            *(getattr(self, name).eq(getattr(guard, name)) for name in TIME_REGISTERS),
            self.flushing.eq(reception.flushing | flush_inside),
            guard.frame_us.eq(self.frame_us),
            guard.o.ready.eq(self.o.ready),
            self.o.valid.eq(guard.o.valid),
            self.o.payload.eq(guard.o.payload.as_value()),  # the mask is on top, and may be narrower
        ]
        return m
