"""What flows between the core's blocks."""

from enum import IntEnum

from amaranth import Const, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Axis
from snn_rpn_model.spec.words import INPUT_FIELDS, OUTPUT_BITS


def input_word(lanes: int = 1) -> data.StructLayout:
    """A word holds up to `lanes` events: bit n of its mask is one at x + n. A vector of one needs no mask."""
    return data.StructLayout(INPUT_FIELDS | {"mask": lanes if lanes > 1 else 0})


INPUT_WORD = input_word()
OUTPUT_WORD = data.StructLayout({"data": OUTPUT_BITS, "last": 1})


class Token(IntEnum):
    SPIKE = 0
    TICK = 1
    FRAME = 2  # the open frame has ended


def pixel_token(config: Config, lanes: int = 1) -> data.StructLayout:
    """With several lanes, x is a multiple of their number, and only a SPIKE has bits in its mask."""
    place = {"x": range(config.width), "y": range(config.height)}
    return data.StructLayout({"kind": Token, **place, "mask": lanes if lanes > 1 else 0})


def events_of(item: data.View) -> Value:
    """A bit for each lane of a word or a token, given that it holds events."""
    return item.mask if len(item.mask) else Const(1)


def _windows(axis: Axis) -> data.StructLayout:
    return data.StructLayout(
        {
            "last": range(axis.neurons),  # the last window along this axis that holds the pixel
            "in_previous": 1,  # the window before it holds the pixel too
        }
    )


def cell_layout(config: Config) -> data.StructLayout:
    """The neuron whose cell holds a pixel, in raster order, and the pixel's bins there. Empty if nothing is counted."""
    neurons = config.neurons if config.bins else 1
    bins = range(max(config.bins, 1))
    return data.StructLayout({"neuron": range(neurons), "bin_x": bins, "bin_y": bins})


def window_token(config: Config) -> data.StructLayout:
    return data.StructLayout(
        {"kind": Token, "x": _windows(config.x), "y": _windows(config.y), "cell": cell_layout(config)}
    )


def pass_signature(config: Config, starts_active: bool = False) -> wiring.Signature:
    """A pass puts single neurons through the convolution's engines, between a tick and its first spike."""
    return wiring.Signature(
        {
            "active": Out(1, init=starts_active),  # the pass is due or under way, so the layer takes no input
            "valid": Out(1),  # it gives a neuron
            "column": Out(range(config.x.neurons)),  # of that neuron
            "row": Out(range(config.y.neurons)),  # of that neuron
        }
    )


def proposal_layout(config: Config) -> data.StructLayout:
    counts = data.ArrayLayout(config.count_bits, 2 * config.bins)
    return data.StructLayout(
        {"ends_frame": 1, "column": range(config.x.neurons), "row": range(config.y.neurons), "counts": counts}
    )
