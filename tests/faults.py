"""Plants one fault at a time in the design, and runs the bench or the proof that should catch it.

    python tests/faults.py [WORD]...

With words, only the faults whose line of output holds one of them are planted. Needs Icarus Verilog.
mutations.py says how a row names what it breaks.
"""

import os
import sys
import time
from dataclasses import replace
from operator import le, sub
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from amaranth import Cat, Const, Elaboratable, Fragment, Module

from mutations import (
    Attribute,
    Mutation,
    boundary,
    constant,
    early,
    gives,
    loads,
    matches,
    mutate,
    reads,
    result_of,
    stuck,
)
from snn_rpn_hdl.stages import Stage
from snn_rpn_hdl.tokens import Token
from snn_rpn_model.spec.packets import DELIMITER
from snn_rpn_model.spec.tables import COEFFICIENT_FRACTION_BITS
from snn_rpn_model.upstream import operation
from snn_rpn_sim import coverage, formal, runner
from snn_rpn_sim.formal.properties import Properties


class Fault(NamedTuple):
    name: str
    target: str
    mutation: Mutation | Attribute
    check: str  # a bench's case, or the name of a proof

    def __str__(self):
        return f"{self.target}: {self.name} ({self.check})"


def plus(step):
    return lambda value: value + step


def one_sooner(count, end):
    return count == end - 1


def only_the_top_one(flags):
    return Cat(flag & ~flags[place + 1 :].any() for place, flag in enumerate(flags))


def without_the_first(flags):
    return Cat(0, flags[1:])


def middle_for_first(window):
    return Cat(window[len(window) // 2], window[1:])


def only_ticks(kind, _):
    return kind == Token.TICK


def settled_or_not(both):
    return next(side for side in operation(both)[1] if operation(side)[0])


def unless_delimiter(valid, byte):
    return valid & (byte != DELIMITER)


WRAPS = result_of("r|", lambda overflows: Const(0))  # in `saturate`
HALF = 1 << (COEFFICIENT_FRACTION_BITS - 1)

TIMEBASE, PIXELS = "timebase/odd", "refractory/leaky"
WINDOWS, LATERAL, PROPOSALS = "windows/1280x720", "lateral/one-engine", "proposals/trimmed"
ENGINES, ONE_ENGINE = "convolution/four-engines-lateral", "convolution/one-engine"
BITS, LEARNER, POLLED = "bit_refractory/fast", "learner/fast", "convolution/two-engines-compact"
RECORDS, CORE = "records/three-words", "core/two-engines-compact"
VECTORS, VIEW = "core/large-vectors", "view/vectors"

# fmt: off
FAULTS = [Fault(*row) for row in (
    ("border off by one", "Timebase.incoming_inside", boundary("i.payload.x"), TIMEBASE),
    ("only 11 bits of y checked", "Timebase.incoming_inside", reads("i.payload.y", lambda y: y[:11]), TIMEBASE),
    ("top bit ignored", "Convolution.fires", reads("bank.present.potential", lambda bits: bits[:-1]), ONE_ENGINE),
    ("a high bit of a count is lost", "Timebase.events, dropped", gives(lambda count: count & ~(1 << 27)), TIMEBASE),
    ("origin ignored", "Timebase.incoming.t", reads("origin_us", 0), TIMEBASE),
    ("frame edge late", "Timebase.frame_due", reads("frame_end", plus(1)), TIMEBASE),
    ("frame compare does not wrap", "Timebase.frame_due", result_of("-", lambda lead: lead >> 1), TIMEBASE),
    ("rest a tick early", "Timebase.ticks_to_rest", loads(plus(-1)), TIMEBASE),
    ("skipped frames not counted", "Timebase.frame", reads("lag", 0), TIMEBASE),
    ("counts in a stall", "Timebase.events, dropped", reads("pipe.advances", 1), TIMEBASE),
    ("dead a tick long", "Refractory.pixels.fetched.dead", boundary("dead_ticks"), PIXELS),
    ("dead time restarts", "Refractory.pixels.write", stuck(1), PIXELS),
    ("wrong compare", "Refractory.fires", boundary("pixels.present.potential"), PIXELS),
    ("old charge kept", "Refractory.stored", reads("pixels.at_rest", 0), PIXELS),
    ("rows overlap", "Refractory.address", gives(sub, "pixel.y"), PIXELS),
    ("sweep skipped", "NeuronBank.memory.write", reads("at_rest", 0), PIXELS),
    ("sweep too slow", "Sweeper._slice", Attribute(lambda neurons: neurons * 8 // 9), PIXELS),
    ("sweep misses the last neuron", "Sweeper.sweep.address", matches("sweep.address", one_sooner), ONE_ENGINE),
    ("no clear after reset", "NeuronBank.memory.write", reads("sweep.clears", 0), ONE_ENGINE),
    ("drain cut short", "Sweeper._drain_clocks", Attribute(plus(-6)), ONE_ENGINE),
    ("farthest forward dropped", "ForwardingMemory.latency", Attribute(plus(-1)), ONE_ENGINE),
    ("oldest forward wins", "ForwardingMemory.nearest", reads("compared", only_the_top_one), PROPOSALS),
    ("bubbles forward", "ForwardingMemory.hits", reads("shares", 1), PROPOSALS),
    ("a write reaches later banks", "_SplitRam.bank.write", matches("write_address", le), PIXELS),
    ("table moves in a stall", "table_lookup.reader.en", stuck(1), ONE_ENGINE),
    ("rounding truncates", "round_product.return", constant(HALF, 0), ONE_ENGINE),
    ("a mask's top row is late", "Selector.from_top, past_bottom", boundary("edge"), VIEW),
    ("masks ignored", "Selector.seen", reads("masked", 0), VIEW),
    ("region ignored", "Selector.seen", reads("in_region", -1), VIEW),
    ("far words wrap into the sensor", "Selector.starts_inside", stuck(1), VIEW),
    ("overhanging lanes count as inside", "Selector.inside", reads("in_sensor", -1), VIEW),
    ("mask not reversed", "Selector.flipped", gives(lambda lanes: lanes[::-1]), VIEW),
    ("flip off by one", "Selector.y", gives(plus(1)), VIEW),
    ("lanes left of the region stay", "Selector.lacking", stuck(0), VIEW),
    ("an emptied word stays an event", "Selector.is_emptied", stuck(0), VIEW),
    ("counts in a stall", "Selector.has_moved", reads("pipe.advances", 1), VIEW),
    ("offset in the bin ignored", "Binner.remainder", stuck(0), VIEW),
    ("overlap off by one", "WindowIndex.windows.in_previous", boundary("offset"), WINDOWS),
    ("window before the first", "WindowIndex.windows.in_previous", reads("first_window", 0), WINDOWS),
    ("wrong compare", "Convolution.fires", boundary("threshold"), ONE_ENGINE),
    ("no reset on firing", "Convolution.bank.updated.potential", reads("fires", 0), ONE_ENGINE),
    ("current wraps", "Convolution.bank.updated.current", WRAPS, ONE_ENGINE),
    ("potential wraps", "Convolution.bank.fetched.potential", WRAPS, CORE),
    ("lateral input wraps", "LateralPass.amount", WRAPS, ENGINES),
    ("lateral input fires", "Convolution.fires", reads("dispatcher.spike", 1), ENGINES),
    ("old neuron not at rest", "Convolution.value", reads("bank.at_rest", 0), ONE_ENGINE),
    ("a spike counts twice", "Dispatcher.first_turn", reads("back_y", 0), ONE_ENGINE),
    ("excites itself", "Lateral.neighbours", reads("recent", middle_for_first), LATERAL),
    ("marks never cleared", "FiredMap.ram.write_data", stuck(1), LATERAL),
    ("marks outlive a reset", "FiredMap.fired", reads("clearing", 0), PROPOSALS),
    ("count wraps", "_increment.enable", reads("count", 0), PROPOSALS),
    ("counts never cleared", "ProposalBuffer.memory.shares", reads("scan.valid", 0), PROPOSALS),
    ("last word of a record lost", "RecordWriter.finishes", matches("word", one_sooner), RECORDS),
    ("table written a word late", "RegisterBank.table.address", gives(plus(1)), CORE),
    ("flags outlive a reset", "Staged._resets", Attribute(lambda resets: False), ONE_ENGINE),
    ("row wakes a tick late", "Waker.credit", boundary("dead_ticks"), BITS),
    ("last word of a row sleeps on", "Waker.word, row", matches("word", one_sooner), BITS),
    ("neighbours in a word revive", "BitRefractory.dead.updated", reads("dead.present", 0), BITS),
    ("dead with no dead time", "BitRefractory.fires", reads("no_dead_time", 0), BITS),
    ("busy on the limit", "Learner.busy", boundary("over_median"), LEARNER),
    ("brighter on the limit", "Learner.brighter", boundary("change"), LEARNER),
    ("dimmed on the limit", "Learner.has_dimmed", boundary("seen"), LEARNER),
    ("faint level swings", "Learner.is_strong", boundary("excess"), LEARNER),
    ("swings on the limit", "Learner.swings", boundary("distance"), LEARNER),
    ("tolerance ignores the excess", "Learner.tolerance", reads("usual_excess", 0), LEARNER),
    ("median rises on a tie", "Learner.is_above", boundary("estimate"), LEARNER),
    ("median wraps", "Learner.raised", WRAPS, LEARNER),
    ("saturated a level late", "Learner.is_saturated", boundary("saturation_level"), LEARNER),
    ("saturation outlives its frame", "Learner.saturated", loads(plus(1)), LEARNER),
    ("poll loses a carry", "Poll.carries", boundary("visit.column"), POLLED),
    ("poll in the lateral pass", "Convolution.poll.may_start", reads("dispatcher.excitation.active", 0), ENGINES),
    ("habits outlive a reset", "EngineBackground.clears", stuck(0), POLLED),
    ("unsettled level is background", "background_of.return", result_of("&", settled_or_not), POLLED),
    ("no floor", "EngineBackground.threshold", reads("floor", 0), POLLED),
    ("a count too many comes off", "ProposalBuffer.background", constant(1, 0), PROPOSALS),
    ("stretch a neuron short", "Restlessness.place, fired", matches("place", one_sooner), PROPOSALS),
    ("vectors never split", "Aligner.moves", reads("has_high", 0), "lanes/aligner"),
    ("the last column wraps", "Aligner.aligned.x", WRAPS, "lanes/aligner"),
    ("last of a vector lost", "Unpacker.is_last", matches("left", lambda left, _: left <= 3), "lanes/unpacker"),
    ("right border cuts no vector", "Timebase.head_mask", reads("incoming_inside", -1), VECTORS),
    ("ticks keep a mask", "Timebase.token.mask", reads("spikes", 1), VECTORS),
    ("only one word of a group wakes", "BitRefractory.dead.write_all", stuck(0), VECTORS),
    ("events follow a waking at once", "Waker.open", reads("unsettled", 0), VECTORS),
    ("counts never wiped", "ProposalBuffer.memory.shares", reads("wiping", 0), VECTORS),
    ("odd rows never cleared", "GroupScan.ram.write", reads("rows", 0), VECTORS),
    ("stretches run together", "Restlessness.last_stretch", stuck(0), VECTORS),
    ("restless a stretch early", "Restlessness.busy_stretches", loads(plus(1)), PROPOSALS),
    # One for each proof, to show that it can fail.
    ("held item overwritten", "SkidBuffer.held", reads("empty", 1), "skid-buffer"),
    ("takes in a stall", "StreamPipeline.source.ready", reads("advances", 1), "pipeline"),
    ("queue overflows", "FreePipeline.room", stuck(1), "pipeline-free"),
    ("vectors never split", "Aligner.moves", reads("has_high", 0), "aligner"),
    ("events repeat", "Unpacker.remaining", result_of("&", lambda rest: rest | 1), "unpacker"),
    ("never stalls", "StreamPipeline.advances", stuck(1), "pipeline-no-skid"),
    ("overfills", "Ring.room", reads("put", 0), "ring"),
    ("nearest forward dropped", "ForwardingMemory.nearest", reads("compared", without_the_first), "forwarding"),
    ("farthest forward dropped", "ForwardingMemory.latency", Attribute(plus(-1)), "forwarding-deep"),
    ("bubbles forward", "ForwardingMemory.hits", reads("shares", 1), "forwarding-bare"),
    ("write meets a read", "ForwardingMemory.write_stage", Attribute(Stage.previous), "forwarding-single-port"),
    ("spike repeated", "Timebase.spikes", reads("flowing", 1), "timebase-fast"),
    ("number withdrawn", "Timebase.offering", reads("frames.ready", 1), "timebase-compact"),
    ("frames lost", "Refractory.is_time", matches("kind", only_ticks), "refractory-fast"),
    ("takes in a sweep", "Refractory.i.ready", reads("sweeper.open", 1), "refractory-compact"),
    ("frames lost", "BitRefractory.is_time", matches("offered.kind", only_ticks), "bit-refractory-fast"),
    ("takes in a waking", "BitRefractory.i.ready", reads("waker.open", 1), "bit-refractory-compact"),
    ("neighbours in a word revive", "BitRefractory.dead.updated", reads("dead.present", 0), "dead-pixel-fast"),
    ("never wakes", "BitRefractory.dead.updated", reads("wakes", 0), "dead-pixel-compact"),
    ("row wakes a tick late", "Waker.credit", constant(3, 2), "waker"),
    ("valid a clock early", "StreamPipeline._output.valid", early(), "windows-fast"),
    ("kind a clock early", "WindowIndex.token.kind", early(), "windows-compact"),
    ("ticks pass", "Convolution.passes", reads("dispatcher.head.kind", Token.SPIKE), "convolution-fast"),
    ("takes while it holds", "Convolution.i.ready, entering", reads("dispatcher.holds", 0), "convolution-compact"),
    ("a spike counts twice", "Dispatcher.first_turn", reads("back_y", 0), "convolution-lateral"),
    ("loses a carry", "Poll.carries", boundary("visit.column"), "poll"),
    ("full a visit late", "Learner.is_full", boundary("learning_visits"), "learner-fast"),
    ("an empty streak stays settled", "Learner.new.settled", result_of("r|", lambda _: Const(1)), "learner-compact"),
    ("takes in a poll", "Convolution.in_a_pass", reads("dispatcher.visit.active", 0), "convolution-poll-fast"),
    ("released before it learns", "Convolution.poll.learnt", stuck(1), "convolution-poll-compact"),
    ("takes while it closes", "ProposalBuffer.i.ready, entering", reads("closing", 0), "proposals-fast"),
    ("marks never cleared", "FiredMap.ram.write_data", stuck(1), "proposals-compact"),
    ("number taken early", "RecordWriter.frames.ready", reads("i.payload.ends_frame", 1), "records"),
    ("no stop bit", "UartTransmitter.bits", constant(1, 0), "uart"),
    ("CRC runs on", "_crc.crc_reset", stuck(0), "receiver-finds"),
    ("escape outlives a delimiter", "PacketReceiver.escaped", reads("i.valid", unless_delimiter, "i.payload"),
     "receiver-forgets"),
    ("a header alone passes", "PacketReceiver.o.sound", reads("seen", lambda seen: seen[0].replicate(len(seen))),
     "receiver-needs-a-body"),
    ("word taken early", "PacketSender.i.ready", matches("index", one_sooner), "sender"),
    ("damaged bytes kept", "Inbox.ring.written", reads("checked", lambda _, same: same, "ring.written"), "inbox"),
    ("look-alike not tagged", "Outbox.needs_tag", reads("word", 0), "outbox"),
    ("value a byte short", "Interpreter.left", constant(3, 2), "interpreter"),
    ("drop not counted", "AerStamper.dropped", reads("patience", 0), "stamper"),
    ("held item skipped", "RegisterSlice.given", reads("held", lambda _, new: new, "i.payload"), "register-slice"),
    ("untimed events pass", "Evt2Decoder.stage.i.valid", reads("timed", 1), "evt2"),
    ("flush overtakes", "Reception.is_empty", reads("port.i.ready", 0), "reception"),
    ("item given twice", "ShortFifo.takes", reads("o.valid", 1), "short-fifo"),
    ("word overtakes the room", "TimeGuard.gives", reads("judge.holding", 0), "time-guard"),
    ("any jump is borne out", "Judge.is_beyond", stuck(1), "intake/events"),
    ("late stamp from before a wrap leaps ahead", "Judge.is_late", stuck(0), "intake/events"),
    ("a restart is never believed", "Judge.has_run_on", stuck(0), "intake/evt2"),
    ("two late stamps are a restart", "Judge.seconded", stuck(1), "intake/events"),
    ("a long gap is one step", "Judge.is_long", stuck(0), "intake/evt21"),
    ("first stamp is trusted", "Judge.provisional", stuck(0), "intake/evt2"),
    ("first stamp is rejected after its words left", "TimeGuard.judge.overflows", stuck(0), "intake/evt3"),
    ("patience never ends", "TimeGuard.judge.impatient", stuck(0), "intake/events"),
    ("vector without a base", "Evt3Decoder.is_placed", reads("has_base", 1), "intake/evt3"),
    ("wraps in a full FIFO are lost", "DroppingFifo.laps", stuck(0), "overflow/evt3"),
    ("latest time is dropped", "DroppingFifo.time_due", stuck(0), "overflow/events"),
    ("flush is dropped", "DroppingFifo.flush_due", stuck(0), "overflow/evt3"),
    ("flush repeated", "OriginFinder.passes", reads("i.ready", 0), "origin"),
    ("write before the response", "LiteBridge.writes", reads("bvalid", 0), "axi-lite"),
)]
# fmt: on

CASES = {str(case): case for case in runner.cases()}


def plant_in_proof(fault, properties):
    """States the proof about the faulty design. Returns how many places were changed."""

    def build():
        formal.PROOFS[fault.check](properties)
        return properties.m

    fragment, places = mutate(build, fault.target, fault.mutation)
    properties.m = Module()
    properties.m.submodules.faulty = fragment
    return places


class FaultyDesign(Elaboratable):
    """The design of a bench's case, with the fault in it."""

    def __init__(self, fault):
        self._case = CASES[fault.check]
        self._fragment, self.places = mutate(self._build, fault.target, fault.mutation)

    def _build(self):
        with patch.object(coverage, "Watched", lambda bare, config: bare):  # monitors would only cost time
            design = self._case.design(self._case.config)
        self.signature = design.signature
        for name in design.signature.members:
            setattr(self, name, getattr(design, name))
        return design

    def elaborate(self, platform):
        return self._fragment


def places_changed(fault):
    """Runs no tool. Raises `StaleTarget` if the fault no longer fits the design."""
    if fault.check in CASES:
        design = FaultyDesign(fault)
        places = design.places
    else:
        properties = Properties()
        places, design = plant_in_proof(fault, properties), properties.m
    Fragment.get(design, None)  # or Amaranth warns that it is unused
    return places


def _false_claims(fault, folder):
    def claims_alone(properties):
        plant_in_proof(fault, properties)
        properties.covers.clear()

    # A fault can leave its other claims too hard to decide, so a short search comes first. Nobody looks at its waves.
    for patience_s in (1, 10):
        with patch.multiple(formal.prover, PATIENCE_S=patience_s, _write_waves=lambda *_: None):
            problems = formal.prove(claims_alone, folder)
        false = [problem.partition(" (see ")[0] for problem in problems if problem.startswith("false")]
        if false or not problems:
            break
    return false


def _failed_tests(fault, folder):
    case = replace(CASES[fault.check], design=lambda config: FaultyDesign(fault))
    with patch.dict(os.environ, COCOTB_MAX_FAILURES="1"):
        return [test for test in runner.run(case, "icarus", folder).failed if test != "simulator"]


def catch(fault):
    """The test or the claim that fails, if any. A fault that does not even build is an error, not a catch."""
    with TemporaryDirectory() as folder:
        objections = (_failed_tests if fault.check in CASES else _false_claims)(fault, Path(folder))
    return objections[0] if objections else None


def main(words):
    chosen = [fault for fault in FAULTS if not words or any(word in str(fault) for word in words)]
    if not chosen:
        return f"no fault matches {' or '.join(words)}"
    missed = 0
    for fault in chosen:
        start, objection = time.monotonic(), catch(fault)
        verdict = f"caught  {fault}: {objection}" if objection else f"MISSED  {fault}"
        print(f"{time.monotonic() - start:3.0f} s  {verdict}", flush=True)
        missed += not objection
    print(f"{len(chosen) - missed} caught, {missed} missed")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
