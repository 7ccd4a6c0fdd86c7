"""α, r and the other rates that the cost of a network depends on, measured on a recording."""

from collections.abc import Iterable

from snn_rpn_model.network import Network
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.equations import Activity
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events


def measure_activity(chunks: Iterable[Events], config: Config, origin_us: int) -> Activity:
    """Means over whole frames, from that of the first event to that of the last, the empty ones included."""
    network = Network(config, origin_us)
    proposals, end_frames = 0, set()
    for chunk in chunks:
        proposals += len(network.feed(chunk))
        end_frames |= {(int(t_us) - origin_us) // config.frame_us for t_us in (*chunk["t"][:1], *chunk["t"][-1:])}
    proposals += len(network.flush())
    if not end_frames:
        raise UserError("the recording has no events to measure")
    events, frames = network.stats["events"], max(end_frames) - min(end_frames) + 1
    return Activity(
        alpha=network.stats["refractory_spikes"] / events,
        r=proposals / frames,
        events_per_s=events / (frames * config.frame_us / 1e6),
        firings_per_event=network.stats["convolution_spikes"] / events,
    )
