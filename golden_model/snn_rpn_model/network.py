"""The event-driven layers of Algorithm 1, joined: what the hardware core computes."""

import numpy as np

from snn_rpn_model.convolution import Convolution
from snn_rpn_model.proposals import ProposalBuffer
from snn_rpn_model.refractory import Refractory
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT, Events, Proposals
from snn_rpn_model.spikes import Spikes
from snn_rpn_model.timebase import Timebase

BLOCK_EVENTS = 1 << 16  # keeps what passes between the layers in the processor's cache


class Network:
    """Each method returns the proposals of the frames that it closes. How events are cut into chunks has no effect."""

    def __init__(self, config: Config, origin_us: int) -> None:
        self._timebase = Timebase(config, origin_us)
        self._refractory = Refractory(config)
        self._convolution = Convolution(config)
        self._proposals = ProposalBuffer(config)
        self.stats = {"events": 0, "dropped": 0, "refractory_spikes": 0, "convolution_spikes": 0}

    def feed(self, events: Events) -> Proposals:
        proposals = []
        for start in range(0, max(len(events), 1), BLOCK_EVENTS):
            block = events[start : start + BLOCK_EVENTS]
            inside = self._timebase.feed(block)
            self.stats["events"] += len(block)
            self.stats["dropped"] += len(block) - len(inside.x)
            proposals.append(self._propagate(inside))
        return _join(proposals)

    def advance(self, t_us: int) -> Proposals:
        """Lets time pass with no event."""
        nowhere = np.iinfo(EVENT["x"]).max
        return self._propagate(self._timebase.feed(np.array([(t_us, nowhere, nowhere, 0)], EVENT)))

    def flush(self) -> Proposals:
        """Closes the open frame."""
        return self._propagate(self._timebase.flush())

    def close(self) -> None:
        """The model holds nothing that needs releasing, unlike the other back ends."""

    def _propagate(self, events: Spikes) -> Proposals:
        pixel_spikes = self._refractory.feed(events)
        neuron_spikes = self._convolution.feed(pixel_spikes)
        self.stats["refractory_spikes"] += len(pixel_spikes.x)
        self.stats["convolution_spikes"] += len(neuron_spikes.x)
        return self._proposals.feed(pixel_spikes, neuron_spikes)


def _join(parts: list[Proposals]) -> Proposals:
    """As bytes, which NumPy copies many times faster than records."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
