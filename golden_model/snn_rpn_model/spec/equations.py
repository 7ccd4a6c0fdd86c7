"""The paper's equations (3) and (4), term by term, and this design's operations counted in the same way."""

from dataclasses import dataclass

from snn_rpn_model.spec.background import poll
from snn_rpn_model.spec.config import Config

WINDOWS_PER_PIXEL = 4  # at most, which is what equation (3) counts
PIXELS_PER_WORD = 32  # where a pixel is one bit
LEARNING_OPS = 20  # for each visit of the poll, beside the decay of a current

Terms = dict[str, float]


@dataclass(frozen=True)
class Activity:
    """How busy a recording keeps the network. The defaults are the paper's."""

    alpha: float = 0.15  # refractory spikes per event
    r: float = 5  # neurons that fire in a frame
    events_per_s: float = 10_822  # the mean over Table I
    firings_per_event: float = 0  # of convolution neurons; the paper gives no figure


def equation3_ops_per_event(config: Config, activity: Activity) -> Terms:
    """Equation (3) over the number of events. Like the paper, it leaves out lateral excitation."""
    return {
        "refractory": 5,
        "convolution": activity.alpha * WINDOWS_PER_PIXEL * (6 * config.window**2 + 4),
        "clustering": _frames_per_event(config, activity) * activity.r * max(activity.r - 1, 0),
    }


def equation4_bits(config: Config, activity: Activity) -> Terms:
    """b is the width of a timestamp, since the paper gives every variable the same width."""
    pixels, b = config.width * config.height, config.stamp_bits
    return {
        "refractory": 2 * pixels * b,
        "synapses": 2 * pixels * b,
        "convolution": 2 * config.neurons * b,
        "clustering": round(2 * activity.r * b),
    }


def design_ops_per_event(config: Config, activity: Activity) -> Terms:
    """Additions, multiplications and comparisons on the neurons' state. Addressing is free, as in the paper."""
    decay = 5  # the age, three products and their sum
    pixels, ticks_per_event = config.width * config.height, 1e6 / config.tick_us / activity.events_per_s
    stamps = config.neurons + pixels * bool(config.pixel_bits)
    words_woken = pixels / PIXELS_PER_WORD / config.dead_ticks if config.dead_ticks and not config.pixel_bits else 0
    return {
        # A bit's test and its setting; or an age and its test, and a potential's leak, its step and its test.
        "refractory": 5 if config.pixel_bits else 2,
        "waking pixels": words_woken * ticks_per_event,
        # Then the threshold, two maxima if it adapts, and the weight; and two spike counts, if boxes are trimmed.
        "convolution": activity.alpha * (WINDOWS_PER_PIXEL * (decay + 2 + 2 * config.adapts) + 2 * bool(config.bins)),
        "lateral": config.lateral * activity.firings_per_event * 8 * (decay + 1),
        "background": config.adapts * poll(config).visits * (2 + LEARNING_OPS) * ticks_per_event,
        # Eight neighbours, four sides and the spike counts. The cuts and tracks of trimmed boxes are left out.
        "clustering": _frames_per_event(config, activity) * activity.r * (8 + 4 + 2 * config.bins),
        # An age and its test. The paper does not say how its 8-bit stamps survive a wrap.
        "stamp expiry": 2 * stamps / (config.horizon_ticks - 1) * ticks_per_event,
    }


def _frames_per_event(config: Config, activity: Activity) -> float:
    return 1000 / config.frame_ms / activity.events_per_s
