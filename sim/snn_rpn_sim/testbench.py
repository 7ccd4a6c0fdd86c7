"""What every bench needs inside the simulator: a clock, a reset, and streams with random idles and stalls."""

import json
import os
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

from cocotb.triggers import Timer

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import register_values
from snn_rpn_sim.difference import first_difference

SETUP_VARIABLE = "SNN_RPN_BENCH"
COVERAGE_FILE = "covered.txt"
QUIET_CLOCKS = 48  # more than any block's latency
STUCK_CLOCKS = 200_000  # more than any clear or read-out of the sensors in the benches


class Testbench:
    """Drives the clock itself, so that it changes inputs on the falling edge and samples just before the rising one."""

    def __init__(self, dut: Any, test: str = "") -> None:
        setup = json.loads(os.environ[SETUP_VARIABLE])
        self.dut = dut
        self.config = Config(**setup["config"])
        self.seed: int = setup["seed"]
        self.random = random.Random(f"{self.seed} {test}")
        self.clocks = 0
        self.arrivals: dict[str, list[int]] = {}  # the clock of each item that the last `transfer` gave, by stream
        self._inputs: dict[str, int] = setup["inputs"]
        self._half_period = Timer(1, "step")

    async def settle(self) -> None:
        """The first half of a clock, after which outputs may be sampled."""
        self.dut.clk.value = 0
        await self._half_period

    async def edge(self) -> None:
        self.dut.clk.value = 1
        self.clocks += 1
        await self._half_period

    async def clock(self, times: int = 1) -> None:
        for _ in range(times):
            await self.settle()
            await self.edge()

    async def reset(self, config: Config | None = None, origin_us: int = 0) -> None:
        """One clock of reset. Inputs go to their initial values; those named after a register take `config`'s."""
        settings = register_values(config or self.config, origin_us)
        for name, value in self._inputs.items():
            self.dut[name].value = settings.get(name, value)
        self.dut.rst.value = 1
        await self.clock()
        self.dut.rst.value = 0

    async def write_registers(self, writes: Iterable[tuple[int, int]]) -> None:
        """(address, value) pairs, one a clock, on the design's `bus`."""
        dut = self.dut
        for address, value in writes:
            dut.bus__address.value, dut.bus__write_data.value, dut.bus__write.value = address, value, 1
            await self.clock()
        dut.bus__write.value = 0

    async def transfer(
        self,
        inputs: dict[str, Sequence[int]],
        outputs: Sequence[str] = ("o",),
        ragged: bool = True,
        stop_after: int | None = None,
        stop_refused: int | None = None,
    ) -> dict[str, list[int]]:
        """Sends each input stream its payloads, and returns those of the output streams once all is quiet.

        `stop_after` breaks off once that many items have gone in: at the first stall or, with `stop_refused`,
        when an item has been refused for that many clocks.
        """
        sources = [_Source(self.dut, name, items, self._pace(ragged)) for name, items in inputs.items()]
        sinks = [_Sink(self.dut, name, self._pace(ragged)) for name in outputs]
        ends: list[_Source | _Sink] = [*sources, *sinks]
        first, quiet, last_progress = sources[0], 0, self.clocks
        while quiet < QUIET_CLOCKS:
            for end in ends:
                end.drive()
            await self.settle()
            moved = [end.sample(self.clocks) for end in ends]
            if any(moved):
                last_progress = self.clocks
            assert self.clocks - last_progress < STUCK_CLOCKS, (
                f"stuck from clock {last_progress}, after {first.sent} items (seed {self.seed})"
            )
            if all(source.done for source in sources) and not any(sink.offered for sink in sinks):
                quiet += bool(first.ready.value)
            else:
                quiet = 0
            await self.edge()
            stops = any(sink.stalled for sink in sinks) if stop_refused is None else first.refused == stop_refused
            if stops and stop_after is not None and first.sent >= stop_after:
                break
        self.arrivals = {sink.name: sink.arrivals for sink in sinks}
        return {name: sink.items for name, sink in zip(outputs, sinks, strict=True)}

    def compare(
        self, actual: Sequence[Any], expected: Sequence[Any], fields: Sequence[str] = (), clocks: Sequence[int] = ()
    ) -> None:
        """Items are mappings, tuples with these `fields`, or plain values. `clocks` says when each of `actual` came."""
        assert expected, "the stimulus gives no output, so the bench would prove nothing"
        difference = first_difference(actual, expected, fields, clocks, self.clocks)
        assert not difference, f"{difference} (seed {self.seed})"

    def compare_outputs(self, expected: dict[str, int], *names: str) -> None:
        """The ports of these names, such as counters."""
        self.compare([{name: int(self.dut[name].value) for name in names}], [{name: expected[name] for name in names}])

    def save_coverage(self) -> None:
        """Leaves the runner all that a `watched` design has seen so far."""
        if hasattr(self.dut, "covered"):
            Path(COVERAGE_FILE).write_text(str(self.dut.covered.value))

    def _pace(self, ragged: bool) -> Iterator[bool]:
        """Whether an end takes part in each clock: spells at full rate, with hiccups, and nearly stopped."""
        while ragged:
            share = self.random.choice([1, 1, 1, 0.8, 0.5, 0.1])
            yield from (self.random.random() < share for _ in range(self.random.randint(8, 100)))
        yield from repeat(True)


class _Port:
    def __init__(self, dut: Any, name: str, pace: Iterator[bool]) -> None:
        self.name, self.pace = name, pace
        self.valid, self.ready, self.payload = (dut[f"{name}__{part}"] for part in ("valid", "ready", "payload"))


class _Source(_Port):
    def __init__(self, dut: Any, name: str, items: Sequence[int], pace: Iterator[bool]) -> None:
        super().__init__(dut, name, pace)
        self._items, self._offering, self._valid, self.sent = items, False, False, 0
        self.refused: int | None = None  # clocks for which the item has waited: 0 as it moves, None with no item

    @property
    def done(self) -> bool:
        return self.sent == len(self._items)

    def drive(self) -> None:
        if self._offering:
            return
        self._offering = not self.done and next(self.pace)
        if self._offering:
            self.payload.value = self._items[self.sent]
        elif self._valid:  # an idle stream's payload means nothing, so it gets another item's
            self.payload.value = self._items[self.sent // 2]
        if self._offering != self._valid:
            self.valid.value = self._valid = self._offering

    def sample(self, clock: int) -> bool:
        moves = self._offering and bool(self.ready.value)
        self.refused = 0 if moves else (self.refused or 0) + 1 if self._offering else None
        if moves:
            self._offering, self.sent = False, self.sent + 1
        return moves


class _Sink(_Port):
    def __init__(self, dut: Any, name: str, pace: Iterator[bool]) -> None:
        super().__init__(dut, name, pace)
        self.items: list[int] = []
        self.arrivals: list[int] = []
        self.offered = self.stalled = False
        self._ready: bool | None = None
        self._item = 0

    def drive(self) -> None:
        if (ready := next(self.pace)) != self._ready:
            self.ready.value = self._ready = ready

    def sample(self, clock: int) -> bool:
        self.offered = bool(self.valid.value)
        item = int(self.payload.value) if self.offered else 0
        is_steady = self.offered and item == self._item
        assert is_steady or not self.stalled, f"on clock {clock}, {self.name} changed while it was stalled"
        self._item, self.stalled = item, self.offered and not self._ready
        if self.offered and self._ready:
            self.items.append(item)
            self.arrivals.append(clock)
        return self.offered and not self.stalled
