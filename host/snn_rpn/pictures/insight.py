"""What goes on inside the network that makes the boxes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn.frames import Frame
from snn_rpn.frames.stream import Stream
from snn_rpn.support.alerts import Alerts
from snn_rpn.support.interrupts import safe_interrupts
from snn_rpn_model.clustering.candidates import ExplainedClustering
from snn_rpn_model.network import Network
from snn_rpn_model.records import join_records
from snn_rpn_model.spec.background import hz_per_level
from snn_rpn_model.spec.formats import Boxes, Proposals
from snn_rpn_model.spikes import Spikes


class Insight(NamedTuple):
    """Of one frame. Boxes are in the sensor's pixels, and the rest in the network's."""

    spikes: Spikes  # of the refractory layer
    background_hz: NDArray | None  # by each neuron's row and column, at the end of the frame
    fired: Proposals
    boxes: Boxes
    rejected: NDArray[np.void]


def explained(frames: Iterable[Frame], stream: Stream) -> Iterator[tuple[Frame, Insight]]:
    """`frames` must hold all the events, since the sweep and the background depend on all that came before."""
    config, view = stream.config, stream.network_view
    network, clustering = Network(config, stream.origin_us), ExplainedClustering(config, stream.origin_us)
    admit, filter_pixels, convolve, propose = network.stages
    box_count = 0
    for frame in frames:
        with safe_interrupts():
            spikes, inputs = filter_pixels(admit(view.apply(frame.events)))
            early = propose(convolve((spikes, inputs)))
            fired = join_records(
                [early, network.advance(stream.origin_us + frame.number * config.frame_us)], early.dtype
            )
            boxes, rejected = clustering.explain(fired)
        levels = network.background_levels()
        background_hz = None if levels is None else levels * hz_per_level(config)
        box_count += len(boxes)
        yield frame, Insight(spikes, background_hz, fired, view.restore(boxes), view.restore(rejected))
    Alerts(config, stream.name).check(network.stats | clustering.stats | {"boxes": box_count}, at_end=True)
