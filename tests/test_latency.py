"""The clocks that docs/verification.md states, at 240×180, on an idle core whose output is always ready."""

from dataclasses import replace
from itertools import product

import pytest
from amaranth import Fragment
from amaranth.sim import Simulator

from snn_rpn_hdl import refractory
from snn_rpn_hdl.bit_refractory import BitRefractory
from snn_rpn_hdl.convolution import Convolution
from snn_rpn_hdl.core import QUIET_CLOCKS, Core
from snn_rpn_hdl.fabric import COMPACT, FAST
from snn_rpn_hdl.neurons import Sweeper
from snn_rpn_hdl.proposals import ProposalBuffer
from snn_rpn_hdl.timebase import Timebase
from snn_rpn_hdl.tokens import Token
from snn_rpn_hdl.windows import WindowIndex
from snn_rpn_model.spec.presets import preset
from snn_rpn_model.spec.words import Kind, record_words
from snn_rpn_sim.parts import parts

PIXEL_LAYERS = (refractory.Refractory, BitRefractory)


class ShortSweeper(Sweeper):
    """Clearing every pixel would take this simulator a minute. The pipeline stays as it is."""

    def elaborate(self, platform):
        self._depth = self._slice = 8
        return super().elaborate(platform)


def measure(config, fabric):
    """Each latency is from the clock that takes the input word to the clock that offers the result."""
    core = Core(config, fabric)
    fragment, latencies = Fragment.get(core, None), {}
    pixels, neurons = (next(parts(fragment, kind))[0].o for kind in (PIXEL_LAYERS, Convolution))
    results = {
        "pixel": pixels.valid & (pixels.payload.kind == Token.SPIKE),
        "neuron": neurons.valid & neurons.payload.marks[0].fired,
        "end": core.o.valid & core.o.payload.last,
        "word": core.o.valid,
    }

    async def put(sim, **word):
        sim.set(core.i.payload, word)
        sim.set(core.i.valid, 1)
        await sim.tick().until(core.i.ready)
        sim.set(core.i.valid, 0)

    async def send(sim, **word):
        """Gives the clocks on which each result shows, until the core is idle again."""
        await put(sim, **word)
        seen, clock, quiet = {name: [] for name in results}, 0, 0
        while quiet < QUIET_CLOCKS + 120:  # a poll goes on behind a ready input
            _, _, ready, *values = await sim.tick().sample(core.i.ready, *results.values())
            clock, quiet = clock + 1, (quiet + 1) * ready
            for name, value in zip(results, values, strict=True):
                seen[name] += [clock] * value
        return seen

    async def bench(sim):
        sim.set(core.o.ready, 1)
        await send(sim, kind=Kind.FLUSH)  # waits out the clear
        await send(sim, x=0)
        await send(sim, kind=Kind.TIME, t=config.tick_us)
        event = await send(sim, x=1, t=config.tick_us)
        frame, empty = await send(sim, kind=Kind.FLUSH), await send(sim, kind=Kind.FLUSH)
        assert len(frame["word"]) == record_words(config) + 1
        latencies.update(pixel=event["pixel"], neuron=event["neuron"], one=frame["end"], empty=empty["end"])

        layer = list(product(range(0, config.width, config.stride), range(0, config.height, config.stride)))
        for tick, (x, y) in product((2, 3), layer):
            await put(sim, x=x, y=y, t=tick * config.tick_us)
        await send(sim, kind=Kind.TIME, t=3 * config.tick_us)
        full = await send(sim, kind=Kind.FLUSH)
        assert len(full["word"]) == len(layer) * record_words(config) + 1
        latencies["full"] = full["end"]

    simulator = Simulator(fragment)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    clocks = {name: clock for name, (clock,) in latencies.items()}
    check_published_latencies(fragment, fabric, clocks)
    return clocks


def check_published_latencies(fragment, fabric, clocks):
    def published(*kinds):
        return sum(next(parts(fragment, kind))[0].latency for kind in kinds)

    to_pixel, to_neuron = published(Timebase, PIXEL_LAYERS), published(WindowIndex, Convolution)
    to_end = published(ProposalBuffer) + 1  # the timebase takes a clock to close a frame
    waits = range(fabric.pixel_ram.interval)  # for a turn at the pixels' memory
    assert clocks["pixel"] - to_pixel in waits
    assert clocks["neuron"] - clocks["pixel"] == to_neuron
    assert clocks["empty"] - (to_pixel + to_neuron + to_end) in waits


@pytest.mark.parametrize(
    ("name", "engines", "fabric", "clocks"),
    [
        ("default", 4, FAST, {"pixel": 11, "neuron": 29, "empty": 39, "one": 1244, "full": 2443}),
        ("paper", 4, FAST, {"pixel": 19, "neuron": 37, "empty": 41, "one": 345, "full": 345}),
        ("default", 2, COMPACT, {"pixel": 7, "neuron": 17, "empty": 23, "one": 2427, "full": 3626}),
    ],
)
def test_latency(name, engines, fabric, clocks, monkeypatch):
    monkeypatch.setattr(refractory, "Sweeper", ShortSweeper)
    config = preset(name, engines=engines, weight=30, threshold=1, dead_time_ms=0)
    # Thresholds that still adapt, but that two spikes cross.
    assert measure(replace(config, deviations=min(config.deviations, 0.01)), fabric) == clocks
