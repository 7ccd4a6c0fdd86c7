"""The event-driven layers of Algorithm 1, joined: what the hardware core computes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from snn_rpn_model.convolution import Convolution
from snn_rpn_model.proposals import ProposalBuffer
from snn_rpn_model.refractory import Refractory
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT, Events, Proposals
from snn_rpn_model.spikes import Spikes
from snn_rpn_model.timebase import Timebase

BLOCK_EVENTS = 1 << 16  # keeps what passes between the layers in the processor's cache
PIPELINE_BLOCKS = 6  # with fewer, a thread costs more than it saves


class Network:
    """Each method returns the proposals of the frames that it closes. How events are cut into chunks has no effect."""

    def __init__(self, config: Config, origin_us: int) -> None:
        self._timebase = Timebase(config, origin_us)
        self._refractory = Refractory(config)
        self._convolution = Convolution(config)
        self._proposals = ProposalBuffer(config)
        self.stats = {"events": 0, "dropped": 0, "refractory_spikes": 0, "convolution_spikes": 0}

    def feed(self, events: Events) -> Proposals:
        blocks = [events[start : start + BLOCK_EVENTS] for start in range(0, max(len(events), 1), BLOCK_EVENTS)]
        if len(blocks) < PIPELINE_BLOCKS:
            return _join([self._propose(self._filter(block)) for block in blocks])
        # As in the hardware, the refractory layer works ahead of the convolution layer: here on a second core.
        with ThreadPoolExecutor(1) as ahead:
            return _join([self._propose(spikes) for spikes in ahead.map(self._filter, blocks)])

    def advance(self, t_us: int) -> Proposals:
        """Lets time pass with no event."""
        nowhere = np.iinfo(EVENT["x"]).max
        return self._propose(self._timebase.feed(np.array([(t_us, nowhere, nowhere, 0)], EVENT)))

    def flush(self) -> Proposals:
        """Closes the open frame."""
        return self._propose(self._timebase.flush())

    def close(self) -> None:
        """The model holds nothing that needs releasing, unlike the other back ends."""

    def _filter(self, events: Events) -> Spikes:
        inside = self._timebase.feed(events)
        self.stats["events"] += len(events)
        self.stats["dropped"] += len(events) - len(inside.x)
        return self._refractory.feed(inside)

    def _propose(self, pixel_spikes: Spikes) -> Proposals:
        neuron_spikes = self._convolution.feed(pixel_spikes)
        self.stats["refractory_spikes"] += len(pixel_spikes.x)
        self.stats["convolution_spikes"] += len(neuron_spikes.x)
        return self._proposals.feed(pixel_spikes, neuron_spikes)


def _join(parts: list[Proposals]) -> Proposals:
    """As bytes, which NumPy copies many times faster than records."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
