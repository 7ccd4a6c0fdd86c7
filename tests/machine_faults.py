"""Makes faults in the core with Yosys's `mutate`, and says which of them the core's bench misses.

All faults go into one netlist, with an input that chooses. The bench's scenarios are played on it through the compiled
harness, which is a hundred times as fast as cocotb. The faults that they miss then meet the bench's other tests.
"""

import argparse
import ctypes
import os
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from amaranth import Module
from amaranth.lib import wiring

from snn_rpn_boards.netlist import to_rtlil
from snn_rpn_boards.tools import run_tool
from snn_rpn_model.spec.registers import REGISTERS
from snn_rpn_sim import compiled, cxxrtl, runner, simulators
from snn_rpn_sim.benches.core import stimulus
from snn_rpn_sim.scenarios import SCENARIOS
from snn_rpn_sim.trace import frame_items, unpack_frames

FAULT_BITS = 12
OTHER_TESTS = "^(?!.*scenario/)"


def make_netlist(core, count, seed, folder):
    """Leaves it in faulty.il, and gives the `mutate` command of each fault. Fault 0 is none."""
    (folder / "core.il").write_text(to_rtlil(core))
    steps = [
        "read_rtlil core.il",
        "hierarchy -top top",
        "proc -norom",
        "setattr -mod -set keep_hierarchy 1 top.monitor",
    ]
    steps += ["flatten", "opt -fine", "wreduce", "opt", "write_rtlil plain.il"]
    # A table's first contents are written over, and a fault in a clock would need a second clock.
    steps += [f"mutate -list {2 * count} -seed {seed} -o list.ys top/* t:$meminit* %d t:top.monitor %d"]
    run_tool("yosys", "-q", "-p", "; ".join(steps), folder=folder)
    offered = [line for line in (folder / "list.ys").read_text().splitlines() if "-port CLK" not in line]
    faults = Random(seed).sample(offered, count)
    planted = [f"{fault.partition(' -wire ')[0]} -ctrl fault {FAULT_BITS} {n}" for n, fault in enumerate(faults, 1)]
    (folder / "plant.ys").write_text(
        "\n".join(["read_rtlil plain.il", *planted, "setattr -mod -unset keep_hierarchy", "write_rtlil faulty.il"])
    )
    run_tool("yosys", "-q", "plant.ys", folder=folder)
    return ["none", *faults]


class Scenarios:
    """The bench's own, with its seeds."""

    def __init__(self, config, folder):
        self._config, self._folder = config, folder
        harness = shutil.copy(Path(__file__).with_suffix(".cc"), folder)
        shutil.copy(compiled.HARNESS, folder)
        cxxrtl.compile_library((folder / "faulty.il").read_text(), Path(harness), folder)
        randoms = {name: Random(f"0 {name}") for name in SCENARIOS}
        self._plays = {
            name: stimulus(SCENARIOS[name](config, random), random, lanes=1) for name, random in randoms.items()
        }
        shares = np.random.default_rng(0).choice([1, 1, 1, 0.8, 0.5, 0.1], (2, 256)).repeat(64, axis=1)
        offers, accepts = np.random.default_rng(1).random(shares.shape) < shares
        self._ragged = (offers * compiled.OFFERS | accepts * compiled.ACCEPTS).astype(np.uint8)

    def objection(self, fault):
        with closing(compiled.Harness(self._folder, self._config)) as harness:
            harness._library.choose(ctypes.c_void_p(harness._simulation), fault)
            return next((name for name, play in self._plays.items() if not self._passes(harness, *play)), None)

    def _passes(self, harness, words, trace):
        expected = [(step.closed_frame, step.proposals) for step in trace.steps if step.closed_frame]
        frames = []
        try:
            harness.restart(trace.config, trace.scenario.origin_us)
            harness.set_pace(self._ragged if trace.scenario.ragged else self._ragged | 3)
            for frame in harness.frames(np.array(words, np.uint64)):
                frames += unpack_frames(trace.config, [*frame[:-1].tolist(), int(frame[-1]) | 1 << 32])
                if len(frames) > len(expected):
                    return False
        except (compiled.CoreFault, ValueError):  # the second is a frame with part of a record
            return False
        registers = {name: harness.read(name) for name in trace.registers.keys() & REGISTERS}
        harness._library.checksums.restype = ctypes.POINTER(ctypes.c_uint32)
        sums = dict(
            zip(trace.checksums, harness._library.checksums(ctypes.c_void_p(harness._simulation)), strict=False)
        )
        return (frame_items(frames), registers, sums) == (frame_items(expected), trace.registers, trace.checksums)


class Pins(wiring.Component):
    """Tells the bench of the netlist's inputs, and which fault to choose."""

    def __init__(self, signature, fault):
        super().__init__({**signature.members, "fault": wiring.In(FAULT_BITS, init=fault)})

    def elaborate(self, platform):
        return Module()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the netlists")
    arguments = parser.parse_args()
    (case,) = (case for case in runner.cases() if str(case) == "core/quick-poll")
    core = case.design(case.config)
    os.environ["COCOTB_MAX_FAILURES"] = "1"

    with TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        faults = make_netlist(core, arguments.count, arguments.seed, folder)
        scenarios = Scenarios(case.config, folder)
        simulation = simulators.prepare("cxxrtl", (folder / "faulty.il").read_text(), folder)

        def objection(fault):
            chosen = replace(case, design=lambda _: Pins(core.signature, fault))
            if name := scenarios.objection(fault):
                return name
            return next(iter(runner.run_built(chosen, simulation, folder, only=OTHER_TESTS).failed), None)

        if name := objection(0):
            raise SystemExit(f"{name} fails with no fault")
        missed = 0
        for number, fault in enumerate(faults[1:], 1):
            name = objection(number)
            print(f"{number:4} {f'caught by {name}' if name else 'MISSED'}: {fault}", flush=True)
            missed += not name
    print(f"{arguments.count - missed} caught, {missed} missed")


if __name__ == "__main__":
    main()
