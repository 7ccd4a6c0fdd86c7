"""Read, modify and write a memory on every clock, even at one address."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import pick
from snn_rpn_hdl.memories import Ram
from snn_rpn_hdl.pipeline import delay, delay_flag


class ForwardingMemory(wiring.Component):
    """An item passes three stages:

    1. It enters with `address`. `ram.latency` clocks later, `stored` is the word in the RAM, which may be stale.
    2. `settle_clocks` after that, the user gives `settled`, the state that this word stands for.
    3. One clock on, `present` is the true state: `settled`, unless an item still in flight has changed it.
       On that clock the user gives `updated`, which later items will see, and `word` and `write` for the RAM.

    Only items that entered with `shares` pass their state on.
    """

    def __init__(self, ram: Ram, state: Any, settle_clocks: int, spare: int = 1) -> None:
        self._ram = ram
        self.interval = ram.interval
        self.update_stage = ram.latency + settle_clocks + 1
        # Reads fall on multiples of the interval, so writes must fall just after one.
        self._write_clocks = spare + (1 - self.update_stage - spare) % ram.interval
        self.write_stage = self.update_stage + self._write_clocks
        super().__init__(
            {
                "address": In(len(ram.read_address)),
                "shares": In(1),
                "stored": Out(ram.width),
                "settled": In(state),
                "present": Out(state),
                "updated": In(state),
                "word": In(ram.width),
                "write": In(1),
                "update_address": Out(len(ram.read_address)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ram = ram = self._ram
        addresses, sharing, results = [self.address], [self.shares], [self.updated]
        for _ in range(self.write_stage):
            addresses.append(delay(m, addresses[-1]))
            sharing.append(delay_flag(m, sharing[-1]))
            results.append(delay(m, results[-1]))
        m.d.comb += [
            ram.read_address.eq(self.address),
            self.stored.eq(ram.read_data),
            self.update_address.eq(addresses[self.update_stage]),
            ram.write_address.eq(addresses[self.write_stage]),
            ram.write_data.eq(delay(m, self.word, self._write_clocks)),
            ram.write.eq(delay_flag(m, self.write, self._write_clocks)),
        ]

        # The items whose writes this read misses are compared now, so that the loop below holds only a mux.
        distances = range(ram.interval, self.write_stage + 1, ram.interval)
        hits = delay(m, Cat(sharing[d] & (addresses[d] == self.address) for d in distances))
        nearest = Signal(range(len(distances) + 1))
        m.d.comb += nearest.eq(len(distances))
        for n in reversed(range(len(distances))):
            with m.If(hits[n]):
                m.d.comb += nearest.eq(n)
        nearest = delay(m, nearest, max(self.update_stage - 3, 0))  # it waits as a number, in fewer registers
        chosen = delay(m, Cat(nearest == n for n in range(len(distances) + 1)), min(self.update_stage - 2, 1))

        latest, *older = [*(results[d - 1] for d in distances), self.settled]
        state = Mux(chosen[0], latest, pick(list(zip(chosen[1:], older, strict=True))))
        m.d.comb += self.present.eq(delay(m, state))
        return m
