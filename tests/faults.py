"""Plants one fault at a time in a copy of the HDL, and runs the bench or the proof that should catch it.

    python tests/faults.py [WORD]...

With words, only the faults whose line of output holds one of them are planted. Needs Icarus Verilog.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

HDL = Path(__file__).parents[1] / "hdl/snn_rpn_hdl"


class Fault(NamedTuple):
    file: str
    name: str
    right: str  # occurs once in the file
    wrong: str
    check: str  # a bench's case, or the name of a proof

    def __str__(self):
        return f"{self.file}: {self.name} ({self.check})"


TIMEBASE, PIXELS, COMPACT_PIXELS = "timebase/odd", "refractory/leaky", "refractory/compact"
WINDOWS, LATERAL, PROPOSALS = "windows/1280x720", "lateral/one-engine", "proposals/trimmed"
ENGINES, ONE_ENGINE = "convolution/four-engines-lateral", "convolution/one-engine"
RECORDS, CORE = "records/three-words", "core/two-engines-compact"

# fmt: off
FAULTS = [Fault(*row) for row in (
    ("timebase.py", "border off by one", "word.x < config.width", "word.x <= config.width", TIMEBASE),
    ("timebase.py", "origin ignored", "word.t - self.origin_us", "word.t", TIMEBASE),
    ("timebase.py", "frame edge late", "~(incoming.t - frame_end)[", "~(incoming.t - frame_end - 1)[", TIMEBASE),
    ("timebase.py", "frame compare does not wrap", "~(incoming.t - frame_end)[TIME_BITS - 1]",
     "(incoming.t >= frame_end)", TIMEBASE),
    ("timebase.py", "rest a tick early", "horizon_ticks + 1)", "horizon_ticks)", TIMEBASE),
    ("timebase.py", "skipped frames not counted", "frame.eq(frame + lag)", "frame.eq(frame)", TIMEBASE),
    ("timebase.py", "counts in a stall", "pipe.advances & flowing & counts", "flowing & counts", TIMEBASE),
    ("refractory.py", "dead a tick long", "age < self.dead_ticks", "age <= self.dead_ticks", COMPACT_PIXELS),
    ("refractory.py", "dead time restarts", "write.eq(~dead)", "write.eq(1)", PIXELS),
    ("refractory.py", "wrong compare", "potential >= delay", "potential > delay", PIXELS),
    ("refractory.py", "old charge kept", "has_fired | pixels.at_rest", "has_fired", PIXELS),
    ("refractory.py", "rows overlap", "self._config.width) +", "self._config.width - 1) +", PIXELS),
    ("neurons.py", "sweep skipped", "sweep.clears | self.at_rest", "sweep.clears", COMPACT_PIXELS),
    ("neurons.py", "sweep too slow", "stamp_bits - 1) - 1))", "stamp_bits - 1) + 1))", PIXELS),
    ("neurons.py", "sweep misses the last neuron", "== self._depth - 1, 0", "== self._depth - 2, 0", ONE_ENGINE),
    ("neurons.py", "no clear after reset", "sweep.clears | self.at_rest", "self.at_rest", ONE_ENGINE),
    ("neurons.py", "drain cut short", "bank.write_stage.clock", "bank.latency - 3", ONE_ENGINE),
    ("forwarding.py", "farthest forward dropped", "self.latency + 1, ram", "self.latency, ram", ONE_ENGINE),
    ("forwarding.py", "oldest forward wins", "reversed(range(len(hits)))", "range(len(hits))", PROPOSALS),
    ("forwarding.py", "bubbles forward", "shares.at(stage) & (address", "(address", PROPOSALS),
    ("memories.py", "a write reaches later banks", ":] == number)", ":] <= number)", PIXELS),
    ("memories.py", "table moves in a stall", "reader.en.eq(enable)", "reader.en.eq(1)", ONE_ENGINE),
    ("arithmetic.py", "rounding truncates", "(1 << (COEFFICIENT_FRACTION_BITS - 1))", "0", ONE_ENGINE),
    ("windows.py", "overlap off by one", "offset < axis.overlap", "offset <= axis.overlap", WINDOWS),
    ("windows.py", "window before the first", "~first_window & (offset <", "(offset <", WINDOWS),
    ("convolution.py", "wrong compare", "potential >= self.threshold", "potential > self.threshold", ONE_ENGINE),
    ("convolution.py", "no reset on firing", "Mux(fires, 0, bank.present", "Mux(0, 0, bank.present", ONE_ENGINE),
    ("convolution.py", "current wraps", "saturate(bank.present.current + amount, self._config.state_bits)",
     "bank.present.current + amount", ONE_ENGINE),
    ("convolution.py", "potential wraps", "saturate(potential.at(bank.settle_stage)[: bits + 1], bits)",
     "potential.at(bank.settle_stage)", CORE),
    ("lateral.py", "lateral input wraps", "saturate(total.at(choosing), len(self.amount))", "total.at(choosing)",
     ENGINES),
    ("convolution.py", "lateral input fires", "fires = is_spike & (", "fires = (", ENGINES),
    ("convolution.py", "old neuron not at rest", "Mux(bank.at_rest, 0, bank.value)", "bank.value", ONE_ENGINE),
    ("dispatch.py", "a spike counts twice", "spike & ~back_x & ~back_y", "spike & ~back_x", ONE_ENGINE),
    ("lateral.py", "excites itself", " if (up, left) != (1, 1)", " if (up, left) != (0, 0)", LATERAL),
    ("fired_map.py", "marks never cleared", "write_data.eq(~self.busy)", "write_data.eq(1)", LATERAL),
    ("fired_map.py", "marks outlive a reset", "cleared & inside", "inside", PROPOSALS),
    ("proposals.py", "count wraps", "hits[n] & ~count.all()", "hits[n]", PROPOSALS),
    ("proposals.py", "counts never cleared", "flag(spike | scan.valid,", "flag(spike,", PROPOSALS),
    ("record_writer.py", "last word of a record lost", "word == self._words - 1", "word == self._words - 2", RECORDS),
    ("registers.py", "table written a word late", "table.address.eq(write_address)",
     "table.address.eq(write_address + 1)", CORE),
    ("stages.py", "flags outlive a reset", "flag, stage, resets=True", "flag, stage, resets=False", ONE_ENGINE),
    # One for each proof, to show that it can fail.
    ("stalls.py", "held item overwritten", "with m.If(empty):", "with m.If(1):", "skid-buffer"),
    ("stalls.py", "takes in a stall", "self.advances & when", "when", "pipeline"),
    ("stalls.py", "never stalls", "output.ready | ~output.valid", "1", "pipeline-no-skid"),
    ("ring.py", "overfills", "~self.full & ~delay_flag(m, self.put)", "~self.full", "ring"),
    ("forwarding.py", "nearest forward dropped", "Mux(chosen[0], latest", "Mux(chosen[0], self.settled", "forwarding"),
    ("forwarding.py", "farthest forward dropped", "self.latency + 1, ram", "self.latency, ram",
     "forwarding-deep"),
    ("forwarding.py", "bubbles forward", "shares.at(stage) & (address", "(address", "forwarding-bare"),
    ("forwarding.py", "write meets a read", "start_stage.next() - earliest", "start_stage - earliest",
     "forwarding-single-port"),
    ("timebase.py", "spike repeated", "flowing & head_spikes", "head_spikes", "timebase-fast"),
    ("timebase.py", "number withdrawn", "Elif(self.frames.ready)", "Else()", "timebase-compact"),
    ("refractory.py", "frames lost", "kind != Token.SPIKE", "kind == Token.TICK", "refractory-fast"),
    ("refractory.py", "takes in a sweep", "pipe.take(self.i, sweeper.open)",
     "pipe.take(self.i) & sweeper.open", "refractory-compact"),
    ("windows.py", "valid a clock late", "valid.at(self._output_stage)", "valid.at(self._output_stage.next())",
     "windows-fast"),
    ("windows.py", "kind a clock early", "entry).at(self._token_stage)", "entry).at(self._cell_stage)",
     "windows-compact"),
    ("convolution.py", "ticks pass", "valid & (head.kind != Token.TICK)", "valid", "convolution-fast"),
    ("convolution.py", "takes while it holds", " & ~dispatcher.holds", "", "convolution-compact"),
    ("dispatch.py", "a spike counts twice", "spike & ~back_x & ~back_y", "spike & ~back_x", "convolution-lateral"),
    ("proposals.py", "takes while it closes", "~closing & ~scan.busy & in", "~scan.busy & in", "proposals-fast"),
    ("fired_map.py", "marks never cleared", "write_data.eq(~self.busy)", "write_data.eq(1)", "proposals-compact"),
    ("record_writer.py", "number taken early", "self.i.valid & proposal.ends_frame)", "self.i.valid)", "records"),
    ("link/uart.py", "no stop bit", "Cat(0, self.i.payload, 1)", "Cat(0, self.i.payload, 0)", "uart"),
    ("link/packets.py", "CRC runs on", "_crc(m, delimiter,", "_crc(m, Signal(),", "receiver-finds"),
    ("link/packets.py", "escape outlives a delimiter", "with m.If(self.i.valid):",
     "with m.If(self.i.valid & (raw != DELIMITER)):", "receiver-forgets"),
    ("link/packets.py", "a header alone passes", "delimiter & seen[-1]", "delimiter & seen[0]",
     "receiver-needs-a-body"),
    ("link/packets.py", "word taken early", "PAYLOAD) & (index == 3)", "PAYLOAD) & (index == 2)", "sender"),
    ("link/buffers.py", "damaged bytes kept", "ring.written.eq(checked), ", "", "inbox"),
    ("link/buffers.py", "look-alike not tagged", "(tag.any() | word[-6:].all())", "tag.any()", "outbox"),
    ("link/commands.py", "value a byte short", "left.eq(3)", "left.eq(2)", "interpreter"),
    ("aer.py", "drop not counted", "with m.If(patience[-1]):", "with m.If(0):", "stamper"),
    ("axi/register_slice.py", "held item skipped", "Mux(holding, held, self.i.payload)", "self.i.payload",
     "register-slice"),
    ("axi/evt2.py", "untimed events pass", "(is_event & timed)", "is_event", "evt2"),
    ("axi/intake.py", "flush overtakes", " & ~port.i.ready", "", "intake"),
    ("axi/origin.py", "flush repeated", "passes.eq(~self.i.ready)", "passes.eq(1)", "origin"),
    ("axi/lite.py", "write before the response", " & ~self.bvalid\n", "\n", "axi-lite"),
)]
# fmt: on


def _objections(check, folder):
    """Runs in a process that imports the faulty copy."""
    from snn_rpn_sim import formal, runner

    if check in formal.PROOFS:
        formal.prover.PATIENCE_S = 5  # a fault can leave its other claims too hard to decide
        return [problem for problem in formal.prove(formal.PROOFS[check], folder) if problem.startswith("false")]
    case = next(case for case in runner.cases() if str(case) == check)
    return [test for test in runner.run(case, "icarus", folder).failed if test != "simulator"]


def catch(fault):
    """The test or the claim that fails, if any. A fault that does not even build is an error, not a catch."""
    with TemporaryDirectory() as folder:
        source = shutil.copytree(HDL, Path(folder, HDL.name)) / fault.file
        source.write_text(source.read_text(encoding="utf-8").replace(fault.right, fault.wrong), encoding="utf-8")
        code = "import faults, pathlib, sys; print(*faults._objections(sys.argv[1], pathlib.Path('run'))[:1])"
        paths = os.pathsep.join([folder, str(Path(__file__).parent), *sys.path])
        environment = os.environ | {"PYTHONPATH": paths, "COCOTB_MAX_FAILURES": "1"}
        output = subprocess.check_output([sys.executable, "-c", code, fault.check], cwd=folder, env=environment)
    return output.decode().strip().partition(" (see ")[0]


def main(words):
    chosen = [fault for fault in FAULTS if not words or any(word in str(fault) for word in words)]
    if not chosen:
        return f"no fault matches {' or '.join(words)}"
    missed = 0
    for fault in chosen:
        objection = catch(fault)
        print(f"caught  {fault}: {objection}" if objection else f"MISSED  {fault}", flush=True)
        missed += not objection
    print(f"{len(chosen) - missed} caught, {missed} missed")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
