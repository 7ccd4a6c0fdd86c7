"""The specification of the core: Algorithm 1, one event at a time, in ordinary integers.

`snn_rpn_model.network` is its fast twin, and the RTL must equal both bit for bit. Try a change here first.
"""

from dataclasses import dataclass, field

from snn_rpn_model.plain.convolution import Convolution
from snn_rpn_model.plain.proposals import Proposal, ProposalBuffer
from snn_rpn_model.plain.refractory import BitPixels, LeakyPixels
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Place

COUNTERS = ("events", "dropped", "refractory_spikes", "convolution_spikes", "saturated_frames", "restless_frames")


@dataclass
class Step:
    """All that one input brings about, in this order."""

    closed_frame: int | None = None
    proposals: list[Proposal] = field(default_factory=list)  # of that frame
    ticks: int = 0  # that reach the layers
    event: Place | None = None  # inside the sensor
    spike: Place | None = None  # through the refractory layer
    fired: dict[Place, int] = field(default_factory=dict)  # the neurons, each with its allowance's least count


class PlainNetwork:
    def __init__(self, config: Config, origin_us: int = 0) -> None:
        self._config, self._origin_us = config, origin_us
        self.pixels = LeakyPixels(config) if config.pixel_bits else BitPixels(config)
        self.neurons = Convolution(config)
        self._buffer = ProposalBuffer(config)
        self._tick, self._frame = 0, 1
        self._ticks_to_rest = 0
        self.stats = dict.fromkeys(COUNTERS, 0)

    def event(self, t_us: int, x: int, y: int) -> Step:
        step = self.advance(t_us)
        self.stats["events"] += 1
        if x >= self._config.width or y >= self._config.height:
            self.stats["dropped"] += 1
            return step
        step.event = (x, y)
        self._ticks_to_rest = self._config.ticks_to_rest

        if self.pixels.fires(x, y):  # lines 1 to 4
            step.spike = (x, y)
            step.fired = self.neurons.spike(x, y)  # lines 5 to 10
            self._buffer.add(x, y, step.fired)  # line 12
            self.stats["refractory_spikes"] += 1
            self.stats["convolution_spikes"] += len(step.fired)
        return step

    def advance(self, t_us: int) -> Step:
        """Time never runs backwards. Once every neuron is at rest, the layers' time stands still until an event."""
        elapsed_us = t_us - self._origin_us
        frame, tick = elapsed_us // self._config.frame_us + 1, elapsed_us // self._config.tick_us
        step = self._close_frame(frame) if frame > self._frame else Step()
        if tick > self._tick:
            step.ticks = min(tick - self._tick, self._ticks_to_rest)
            self._tick, self._ticks_to_rest = tick, self._ticks_to_rest - step.ticks
        for _ in range(step.ticks):
            self.pixels.tick()
            self.neurons.tick()
        return step

    def flush(self) -> Step:
        """Closes the open frame. No time passes."""
        return self._close_frame(self._frame + 1)

    def _close_frame(self, next_frame: int) -> Step:
        self.stats["saturated_frames"] += self.neurons.background.end_frame()
        self.stats["restless_frames"] += self._buffer.is_restless()
        step = Step(self._frame, self._buffer.read_out())
        self._frame = next_frame
        return step
