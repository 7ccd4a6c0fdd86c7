"""The event-driven layers, joined: the fast twin of `plain.PlainNetwork`, which is the one to read."""

from functools import reduce

from numpy.typing import NDArray

from snn_rpn_model.convolution import Convolution
from snn_rpn_model.pipeline import SHORT_EVENTS, Stage, blocks_of, run_stages
from snn_rpn_model.plain import COUNTERS
from snn_rpn_model.proposals import ProposalBuffer
from snn_rpn_model.records import join_records
from snn_rpn_model.refractory import refractory_layer
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Events, Proposals, time_marker
from snn_rpn_model.spikes import Spikes
from snn_rpn_model.timebase import Timebase
from snn_rpn_model.windows import Windows


class Network:
    """Each method returns the proposals of the frames that it closes. How events are cut into chunks has no effect."""

    def __init__(self, config: Config, origin_us: int) -> None:
        self._timebase = Timebase(config, origin_us)
        self._refractory = refractory_layer(config)
        self._windows = Windows(config)
        self._convolution = Convolution(config)
        self._proposals = ProposalBuffer(config)
        self.stats = dict.fromkeys(COUNTERS, 0)

    @property
    def stages(self) -> list[Stage]:
        """From events to proposals."""
        return [self._admit, self._filter, self._convolve, self._propose]

    def background_levels(self) -> NDArray | None:
        """A copy of each neuron's background, by row and column; None if the configuration learns none."""
        return self._convolution.background_levels()

    @property
    def background(self) -> int:
        """The median level of the neurons, as the register of this name has it."""
        return self._convolution.median

    @property
    def settled_neurons(self) -> int:
        """Those whose own level now counts as background."""
        return self._convolution.settled_neurons

    def feed(self, events: Events) -> Proposals:
        if len(events) <= SHORT_EVENTS:
            return reduce(lambda item, stage: stage(item), self.stages, events)
        parts = run_stages(iter(blocks_of(events)), self.stages)
        return join_records(parts, parts[0].dtype)

    def advance(self, t_us: int) -> Proposals:
        """Lets time pass with no event."""
        return self._pass_time(self._timebase.feed(time_marker(t_us)))

    def flush(self) -> Proposals:
        """Closes the open frame."""
        return self._pass_time(self._timebase.flush())

    def close(self) -> None:
        """The model holds nothing that needs releasing, unlike the other back ends."""

    def _pass_time(self, no_events: Spikes) -> Proposals:
        return self._propose(self._convolve(self._filter(no_events)))

    def _admit(self, events: Events) -> Spikes:
        inside = self._timebase.feed(events)
        self.stats["events"] += len(events)
        self.stats["dropped"] += len(events) - len(inside.places)
        return inside

    def _filter(self, events: Spikes) -> tuple[Spikes, Spikes]:
        """Gives the pixels' spikes, and the neurons' inputs."""
        pixel_spikes = self._refractory.feed(events)
        self.stats["refractory_spikes"] += len(pixel_spikes.places)
        return pixel_spikes, self._windows.feed(pixel_spikes)

    def _convolve(self, spikes: tuple[Spikes, Spikes]) -> tuple[Spikes, Spikes]:
        pixel_spikes, inputs = spikes
        neuron_spikes = self._convolution.feed(inputs)
        self.stats["convolution_spikes"] += len(neuron_spikes.places)
        self.stats["saturated_frames"] = self._convolution.saturated_frames
        return pixel_spikes, neuron_spikes

    def _propose(self, spikes: tuple[Spikes, Spikes]) -> Proposals:
        proposals = self._proposals.feed(*spikes)
        self.stats["restless_frames"] = self._proposals.restless_frames
        return proposals
