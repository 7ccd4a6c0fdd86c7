"""Keeps a corrupt stamp, or a camera that restarts, from stopping the frames."""

from amaranth import Cat, Const, EnableInserter, Module, Mux, Signal, Value, signed
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.axi.register_slice import RegisterSlice
from snn_rpn_hdl.fifo import Fifo, ShortFifo, tally
from snn_rpn_hdl.registers import setting_ports
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_hdl.timebase import TIME_BITS
from snn_rpn_hdl.tokens import input_word
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.time_guard import (
    LATE_BITS,
    LEAST_NEAR,
    PATIENCE_CLOCKS,
    PROBATION_SHIFT,
    TIME_REGISTERS,
    Stamp,
)
from snn_rpn_model.spec.words import MAX_STEP_US, Kind


def stamped_word(time_bits: int, lanes: int) -> data.StructLayout:
    """An input word with a stamp of another width."""
    return data.StructLayout({**input_word(lanes).members, "t": time_bits})


def is_witness(stamp: Stamp, word: data.View) -> Value:
    """Whether the word tells the time by itself."""
    return word.kind == Kind.TIME if stamp.low_bits else word.kind != Kind.FLUSH


def _is_near(distance: Value, near: Value) -> Value:
    """From -near - 1 to near. The distance wraps."""
    return (distance[:-1] ^ distance[-1].replicate(len(distance) - 1)) <= near


class Judge(wiring.Component):
    """Deals with the witnesses that are not simply near a settled present, in some five clocks each.

    Its rules are those of the plain model. Times are in steps of the stamp's high part.
    """

    def __init__(self, stamp: Stamp, trusts_silence: bool) -> None:
        self._stamp, self._trusts_silence, present_bits = stamp, trusts_silence, TIME_BITS - stamp.low_bits
        super().__init__(
            {
                "near": In(stamp.high_bits - 1),  # the longest step that needs no second witness
                "witness": In(stamp.high_bits),  # the stamp of the word in hand
                "follows": In(1),  # that word is near the last witness, and leaves now: move on by `step`
                "step": In(signed(stamp.high_bits)),
                "asked": In(1),  # the word in hand waits for a verdict, until `done`
                "flushes": In(1),  # it is a flush
                "impatient": In(1),  # there is no word, and none has come for long
                "overflows": In(1),  # a word leaves the room because it is full
                "room_empty": In(1),
                "done": Out(1),
                "present": Out(present_bits),  # the time of the words that leave
                "gap": Out(stamp.high_bits),  # from the present to the witness that jumped ahead
                "settled": Out(1),  # the last witness was believed
                "holding": Out(1),  # words go to the room
                "releases": Out(1),  # words leave the room
                "bridges": Out(1),  # a time word is to leave, on the way across a gap
                "nudges": Out(1),  # patience has run out while a jump ahead is in doubt
                **{name: Out(32) for name in TIME_REGISTERS},
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, stamp, witness, gap = Module(), self._stamp, self.witness, self.gap
        believed, mark = Signal.like(witness), Signal.like(witness)  # `mark` is the witness ahead, or first behind
        started, provisional, ahead, behind, seconded = Signal(), Signal(), Signal(), Signal(), Signal()
        m.d.comb += self.settled.eq(started & ~self.holding & ~behind)

        # These are right two clocks after what they depend on has changed.
        difference = delay(m, witness - believed)
        distance, is_smaller = difference[: stamp.high_bits], difference[-1]
        from_mark = delay(m, (witness - mark)[: stamp.high_bits])
        is_near, is_near_mark = delay(m, _is_near(distance, self.near)), delay(m, _is_near(from_mark, self.near))
        is_late = distance[LATE_BITS - stamp.low_bits :].all()
        is_ahead = delay(m, ~distance[stamp.wrap_bits - stamp.low_bits :].any() | (~is_smaller & ~is_late))
        is_beyond = delay(m, distance >= gap)
        has_run_on = delay(m, ~from_mark[-1] & (from_mark[:-1] > self.near[PROBATION_SHIFT:]))
        longest = MAX_STEP_US >> stamp.low_bits
        is_long = delay(m, gap > longest) if stamp.bits > MAX_STEP_US.bit_length() else Const(0)

        counted = {name: Signal(name=f"counts_{name}") for name in TIME_REGISTERS}
        rejects, restarts, jumps = (counted[name].eq(1) for name in ("time_rejected", "time_restarts", "time_gaps"))
        for name, counts in counted.items():
            m.d.sync += counts.eq(0)
            with m.If(counts):
                m.d.sync += getattr(self, name).eq(getattr(self, name) + 1)

        leap, leaps = Signal(signed(len(self.present)), reset_less=True), Signal()
        m.d.sync += leaps.eq(0)
        with m.If(self.follows | leaps):
            m.d.sync += self.present.eq(self.present + Mux(leaps, leap, self.step))
        with m.If(self.follows):
            m.d.sync += believed.eq(witness)
        with m.If(self.overflows):
            m.d.sync += provisional.eq(0)

        with m.FSM():
            with m.State("subtract"), m.If(self.asked):
                m.next = "compare"
            with m.State("compare"):
                m.next = "decide"
            with m.State("decide"):
                m.next = "done"
                with m.If(self.flushes | self.impatient):
                    with m.If(ahead & self.impatient & (not self._trusts_silence)):
                        m.d.comb += self.nudges.eq(1)
                    with m.Elif(ahead):
                        m.d.sync += jumps
                        m.next = "measure_gap"
                    with m.Elif(self.holding):
                        m.next = "release"
                with m.Elif(~started):
                    m.d.sync += [started.eq(1), provisional.eq(1), self.holding.eq(1)]
                    m.next = "mark"
                with m.Elif(ahead):
                    with m.If(~is_near & (is_beyond | is_near_mark)):
                        m.d.sync += jumps
                        m.next = "measure_gap"
                    with m.Else():
                        m.d.sync += rejects
                        m.next = "release"
                with m.Elif(is_near | is_ahead):
                    with m.If(self.holding):
                        m.next = "release"
                    with m.Else():
                        m.d.sync += [counted["time_rejected"].eq(behind), behind.eq(0)]
                        m.d.sync += [ahead.eq(~is_near), self.holding.eq(~is_near)]
                        with m.If(is_near):
                            m.next = "follow"
                        with m.Else():
                            m.next = "mark"
                with m.Elif(~behind):
                    m.d.sync += [behind.eq(1), seconded.eq(0)]
                    m.next = "mark"
                with m.Elif(provisional):
                    m.d.sync += [rejects, behind.eq(0)]
                    m.next = "adopt"
                with m.Elif(seconded & has_run_on):
                    m.d.sync += [restarts, behind.eq(0)]
                    m.next = "restart"
                with m.Elif(~from_mark[-1] | is_near_mark):
                    m.d.sync += seconded.eq(1)
                with m.Else():
                    m.d.sync += [rejects, seconded.eq(0)]
                    m.next = "mark"
            with m.State("mark"):
                m.d.sync += [mark.eq(witness), gap.eq(distance)]
                m.next = "done"
                with m.If(~ahead & ~behind):
                    m.next = "start"
            with m.State("start"):
                m.d.sync += [believed.eq(mark), self.present.eq(mark)]
                m.next = "done"
            with m.State("adopt"):
                m.d.sync += [believed.eq(mark), self.present.eq(mark)]
                m.next = "release"
            with m.State("restart"):
                m.d.sync += believed.eq(mark)
                m.next = "subtract"
            with m.State("follow"):
                m.d.sync += [believed.eq(witness), leap.eq(distance.as_signed()), leaps.eq(1)]
                m.next = "done"
            with m.State("measure_gap"):
                m.d.sync += [believed.eq(mark), leap.eq(Mux(is_long, longest, gap)), leaps.eq(1)]
                m.d.sync += gap.eq(gap - longest)
                m.next = "release"
                with m.If(is_long):
                    m.next = "bridge"
            with m.State("bridge"):
                m.d.comb += self.bridges.eq(1)
                m.next = "measure_gap"
            with m.State("release"):
                m.d.comb += self.releases.eq(1)
                with m.If(self.room_empty):
                    m.d.sync += [ahead.eq(0), provisional.eq(0), self.holding.eq(0)]
                    m.next = "subtract"
            with m.State("done"):
                m.d.comb += self.done.eq(1)
                m.next = "subtract"
        return m


class TimeGuard(wiring.Component):
    """Gives the words on a clock that goes on across faults. One word a clock while the witnesses are near each other.

    Words that follow a doubted witness wait in a room. If no word comes for `PATIENCE_CLOCKS`, the first witness is
    believed, and after a jump ahead a time word closes the open frame. Nothing else depends on when the words come.
    With `trusts_silence` such a jump is believed, so a sound stream gives the same frames however it pauses.
    """

    def __init__(self, config: Config, stamp: Stamp, lanes: int = 1, trusts_silence: bool = False) -> None:
        self._stamp, self._lanes, self._trusts_silence = stamp, lanes, trusts_silence
        super().__init__(
            {
                "i": In(stream.Signature(stamped_word(stamp.bits, lanes))),  # on the camera's clock
                "o": Out(stream.Signature(input_word(lanes))),  # words for the core
                "busy": Out(1),  # a word is inside
                **setting_ports(config, "frame_us"),
                **{name: Out(32) for name in TIME_REGISTERS},
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, m, stamp = Module(), Module(), self._stamp
        block.submodules.output_slice = output = RegisterSlice(input_word(self._lanes))
        wiring.connect(block, output.o, wiring.flipped(self.o))
        block.submodules.pipeline = EnableInserter(output.i.ready)(m)  # all of `m` stands still in a stall
        m.submodules.judge = judge = Judge(stamp, self._trusts_silence)
        block.d.comb += [getattr(self, name).eq(getattr(judge, name)) for name in TIME_REGISTERS]
        steps = delay(block, self.frame_us[stamp.low_bits :] - 1)
        farthest = 2 ** len(judge.near) - 1
        near = Mux(steps < LEAST_NEAR, LEAST_NEAR, Mux(steps > farthest, farthest, steps))
        block.d.comb += judge.near.eq(delay(block, near))

        word, leaves, is_taking = self._take(m, judge, output.i.ready)
        block.d.comb += self.busy.eq(is_taking | judge.holding | output.i.valid | output.o.valid)
        self._give(m, judge, word, leaves, output.i)
        return block

    def _take(self, m: Module, judge: Judge, advances: Value) -> tuple[data.View, Value, Value]:
        """Returns the word in hand, when it leaves, and whether any is on its way."""
        stamp, word = self._stamp, self.i.payload
        incoming, head = (Signal(word.shape(), reset_less=True, name=name) for name in ("incoming", "head"))
        incoming_valid, incoming_witness, head_valid = Signal(), Signal(), Signal()
        previous, step = Signal(stamp.high_bits), Signal(stamp.high_bits, reset_less=True)
        witnesses, flushes = self.i.valid & is_witness(stamp, word), incoming_valid & (incoming.kind == Kind.FLUSH)
        follows = judge.settled & _is_near(step, judge.near)

        patience = Signal(range(PATIENCE_CLOCKS + 2))  # it stops one past the end, so runs out once
        runs_out = delay_flag(m, patience == PATIENCE_CLOCKS) & ~incoming_valid & ~head_valid
        with m.If(head_valid):
            m.d.sync += patience.eq(0)
        with m.Elif(~(patience[-1] & patience[0])):
            m.d.sync += patience.eq(patience + 1)

        m.d.comb += [self.i.ready.eq(advances & ~judge.asked), judge.witness.eq(head.t[stamp.low_bits :])]
        with m.If(~judge.asked):
            m.d.sync += [
                incoming.eq(word),
                incoming_valid.eq(self.i.valid),
                incoming_witness.eq(witnesses),
                step.eq(word.t[stamp.low_bits :] - previous),
                head.eq(incoming),
                head_valid.eq(incoming_valid),
                judge.step.eq(step),
                judge.follows.eq(incoming_witness & follows),
                judge.flushes.eq(flushes),
                judge.impatient.eq(runs_out),
                judge.asked.eq((incoming_witness & ~follows) | ((flushes | runs_out) & judge.holding)),
            ]
            with m.If(witnesses):
                m.d.sync += previous.eq(word.t[stamp.low_bits :])
        with m.If(judge.done):
            m.d.sync += judge.asked.eq(0)
        return head, head_valid & ~judge.asked, incoming_valid | head_valid

    def _give(self, m: Module, judge: Judge, head: data.View, leaves: Value, output: stream.Interface) -> None:
        """Words keep only the low part of their stamps, and get the rest as they leave."""
        stamp, words = self._stamp, self._stamp.room_words
        layout = stamped_word(stamp.low_bits, self._lanes)
        m.submodules.room = room = Fifo(layout, words) if words > Fifo.READ_AHEAD else ShortFifo(layout, words)
        word, given = Signal(layout), Signal(layout, reset_less=True)
        spare = Signal(range(-1, words + 1), init=words)
        takes = room.o.valid & room.o.ready
        tally(m, spare, takes, room.i.valid)
        m.d.comb += [
            *(getattr(word, name).eq(getattr(head, name)) for name in layout.members),
            room.i.payload.eq(word),
            room.i.valid.eq(leaves & judge.holding),
            room.o.ready.eq(judge.releases | spare[-1]),
            judge.overflows.eq(spare[-1]),
            judge.room_empty.eq(spare == words),
        ]

        gives, nudged = takes | (leaves & ~judge.holding), Signal()
        m.d.sync += [output.valid.eq(gives | judge.bridges | judge.nudges), nudged.eq(judge.nudges)]
        offered = layout(Mux(judge.holding, room.o.payload, word))
        with m.If(Mux(judge.holding, room.o.valid, leaves)):  # `gives` comes too late for so many registers
            m.d.sync += [given[name].eq(offered[name]) for name in layout.members if name != "t"]
        with m.If(gives):
            m.d.sync += given.t.eq(Mux(~judge.holding & judge.flushes, 0, offered.t))
        with m.If(judge.bridges):
            m.d.sync += [given.kind.eq(Kind.TIME), given.t.eq(0)]
        m.d.comb += [getattr(output.payload, name).eq(getattr(given, name)) for name in layout.members]
        m.d.comb += output.payload.t.eq(Cat(given.t, judge.present))
        nudge_us = self._nudge_us(m, judge, given.t)
        with m.If(nudged):
            m.d.comb += [output.payload.kind.eq(Kind.TIME), output.payload.t.eq(nudge_us)]

    def _nudge_us(self, m: Module, judge: Judge, last_low: Value) -> Value:
        """A frame after the last word, but no later than the jump. It has all the clocks of the wait to settle."""
        zeros, step_us = Const(0, self._stamp.low_bits), self.frame_us
        if self._stamp.low_bits:  # or else every jump is that long
            step_us, gap_us = delay(m, last_low + step_us), Cat(zeros, judge.gap)
            step_us = delay(m, Mux(delay(m, gap_us < step_us), gap_us[: len(step_us)], step_us))
        return delay(m, (Cat(zeros, judge.present) + step_us)[:TIME_BITS])
