"""Read, modify and write a memory on every clock, even at one address."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import pick
from snn_rpn_hdl.memories import Ram
from snn_rpn_hdl.stages import Pipeline, Stage


class ForwardingMemory(wiring.Component):
    """Shows each item the state that earlier items left at its address, even if the RAM has not seen it yet.

    Items enter in the user's `start_stage`, on multiples of `interval`. The user has until `fetched_stage` to work out
    what state a stored word stands for. Left out, that is the stage in which the word arrives.
    """

    def __init__(self, ram: Ram, state: ShapeLike, start_stage: Stage, fetched_stage: Stage | None = None) -> None:
        self._ram = ram
        self.interval, self.bank_depth = ram.interval, ram.bank_depth
        self.start_stage = start_stage
        self.stored_stage = start_stage.after(ram.latency)
        self.fetched_stage = fetched_stage or self.stored_stage
        self.update_stage = self.fetched_stage.next()
        # Reads fall on multiples of the interval, so writes must fall just after one.
        earliest_write = self.update_stage.next_if_fast()
        self.write_stage = earliest_write.after((start_stage.next() - earliest_write) % ram.interval)
        self.latency = self.write_stage - start_stage
        super().__init__(
            {
                # In `start_stage`:
                "address": In(len(ram.read_address)),  # of the item's word
                "shares": In(1),  # the item will pass its state on to later ones
                # In `stored_stage`:
                "stored": Out(ram.width),  # the word in the RAM, which may be stale
                # In `fetched_stage`:
                "fetched": In(state),  # the state that this word stands for
                # In `update_stage`:
                "updating": Out(1),  # the item entered with `shares`
                "update_address": Out(len(ram.read_address)),  # the address that it entered with
                "present": Out(state),  # the true state: `fetched`, unless an item still in flight has changed it
                "updated": In(state),  # the state that later items will see
                "word": In(ram.width),  # the word that stands for it
                "write": In(1),  # puts `word` in the RAM
                "write_all": In(1),  # and in each of its banks; only the item's own address is forwarded
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.ram = ram = self._ram
        pipe, start, update = Pipeline(m), self.start_stage, self.update_stage
        address, shares = pipe.data(self.address, start), pipe.flag(self.shares, start)
        updated = pipe.data(self.updated, update)
        m.d.comb += [
            ram.read_address.eq(self.address),
            self.stored.eq(ram.read_data),
            self.updating.eq(shares.at(update)),
            self.update_address.eq(address.at(update)),
            ram.write_address.eq(address.at(self.write_stage)),
            ram.write_data.eq(pipe.data(self.word, update).at(self.write_stage)),
            ram.write.eq(pipe.flag(self.write, update).at(self.write_stage)),
            ram.write_all.eq(pipe.data(self.write_all, update).at(self.write_stage)),
        ]

        # The items whose writes this read misses are compared now, so that the loop below holds only a mux.
        distances = range(ram.interval, self.latency + 1, ram.interval)
        ahead = [start.after(distance) for distance in distances]
        hits = Cat(shares.at(stage) & (address.at(stage) == self.address) for stage in ahead)
        chosen = self._choose_nearest(m, pipe, hits)

        latest, *older = [*(updated.at(self.fetched_stage.after(distance)) for distance in distances), self.fetched]
        state = Mux(chosen[0], latest, pick(list(zip(chosen[1:], older, strict=True))))
        m.d.comb += self.present.eq(pipe.data(state, self.fetched_stage).at(update))
        return m

    def _choose_nearest(self, m: Module, pipe: Pipeline, hits: Value) -> Value:
        """For `fetched_stage`, one bit set: that of the first of `hits`, or one past them all if there is none."""
        encoding = self.start_stage.next()
        decoding = max(self.fetched_stage.previous(), encoding)  # it waits as a number, in fewer registers
        compared = pipe.data(hits, self.start_stage).at(encoding)
        nearest = Signal(range(len(hits) + 1))
        m.d.comb += nearest.eq(len(hits))
        for n in reversed(range(len(hits))):
            with m.If(compared[n]):
                m.d.comb += nearest.eq(n)
        number = pipe.data(nearest, encoding).at(decoding)
        return pipe.data(Cat(number == n for n in range(len(hits) + 1)), decoding).at(self.fetched_stage)
