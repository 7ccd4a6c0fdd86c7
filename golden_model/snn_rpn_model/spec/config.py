"""The one configuration, in physical units, from which every width, table and register value follows."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.geometry import Axis
from snn_rpn_model.spec.view import MAX_SENSOR_SIDE, MIN_NETWORK_SIDE, WHOLE_VIEW, Size, View, ViewOptions

MAX_SPIKES = 1_000_000
FRACTION_BITS = 6  # of a convolution neuron's potential and current
MAX_PIXEL_THRESHOLD = 7  # events; a pixel's potential has three integer bits
MAX_MASK_REGISTERS = 32
SIDES = (MIN_NETWORK_SIDE, MAX_SENSOR_SIDE)


def _parameter(default: Any, meaning: str, *, span: Any = None, choices: Any = None, build: bool = False) -> Any:
    return field(default=default, metadata={"meaning": meaning, "span": span, "choices": choices, "build": build})


@dataclass(frozen=True, kw_only=True)
class Config(ViewOptions):
    """A whole network. `presets.preset` gives one that suits a sensor and a frame period.

    Build parameters shape the hardware. The others are registers or tables, or steer the clustering.

    `width` and `height` are given as the sensor's, and read as the network's. Where `roi` or `binning` makes the two
    differ, the sensor's are kept in `sensor`, and from then on the network's follow from that.
    """

    width: int = _parameter(240, "Sensor columns", span=SIDES, build=True)
    height: int = _parameter(180, "Sensor rows", span=SIDES, build=True)
    mask_registers: int = _parameter(4, "Masks that the hardware has room for, at least", span=(0, MAX_MASK_REGISTERS))
    frame_ms: float = _parameter(33.333, "Frame period", span=(1, 10_000))
    object_px: int = _parameter(18, "Size of the smallest objects of interest; a preset follows it", span=(2, 144))
    tick_us: int = _parameter(1024, "Time step of the neurons", choices=[2**n for n in range(4, 15)], build=True)
    stamp_bits: int = _parameter(8, "Bits of a neuron's timestamp", span=(4, 10), build=True)

    dead_time_ms: float = _parameter(32.0, "How long a pixel ignores events after it fires, at most")
    pixel_bits: int = _parameter(
        0, "Bits of a pixel's potential; with 0, a pixel is one bit", choices=[0, *range(4, 13)], build=True
    )
    pixel_threshold: float = _parameter(1.0, "Events that fire a pixel", span=(1, MAX_PIXEL_THRESHOLD))
    pixel_tau_ms: float = _parameter(20.0, "Leak of a pixel's potential")

    window: int = _parameter(8, "Side W of a convolution neuron's window, in pixels", span=(2, 64), build=True)
    stride: int = _parameter(6, "Distance S between windows, in pixels", build=True)
    tau_m_ms: float = _parameter(5.0, "Membrane time constant of equation (1)")
    tau_g_ms: float = _parameter(50.0, "Synaptic time constant of equation (2)")
    weight: float = _parameter(1.0, "Current that one refractory spike adds")
    threshold: float = _parameter(4.2, "Least potential at which a convolution neuron fires")
    deviations: float = _parameter(2.6, "How far thresholds lie above the background; 0 for fixed ones", span=(0, 16))
    learn_ms: float = _parameter(1500.0, "Steady activity for this long is background; 0 for never", span=(0, 2000))
    lateral_weight: float = _parameter(0.0, "Current that a firing neuron gives each of its eight neighbours")
    engines: int = _parameter(4, "Convolution neurons updated per clock", choices=[1, 2, 4], build=True)

    boxes: str = _parameter(
        "trimmed", "Boxes cut to the spikes, or unions of windows", choices=["trimmed", "windows"], build=True
    )
    bin_px: int = _parameter(2, "Pixels per bin of the spike counts that trim a box", build=True)
    trim: float = _parameter(0.035, "Share of a box's spikes cut from its left and from its right", span=(0, 0.25))
    trim_vertical: float = _parameter(0.012, "Share cut from its top and from its bottom", span=(0, 0.25))
    valley: float = _parameter(0.594, "A dip below this share of its peaks parts two upright objects", span=(0, 1))
    stagger: float = _parameter(0.422, "The same for objects of any shape that lie corner to corner", span=(0, 1))
    memory_frames: int = _parameter(150, "Frames for which an unseen object is remembered, at most", span=(0, 5000))
    steady_spikes: int = _parameter(360, "Spikes at which a frame weighs as much as a box's past", span=(0, MAX_SPIKES))
    min_spikes: int = _parameter(58, "Spikes in a frame that make a box", span=(0, MAX_SPIKES))
    min_density: float = _parameter(0.303, "Spikes in a frame, per pixel of its cells, that it also needs", span=(0, 4))
    travel_px: int = _parameter(8, "A journey this long makes a box of a fainter object", span=(0, MAX_SENSOR_SIDE))
    min_area: int = _parameter(36, "Least area of a box, in pixels", span=(0, MAX_SENSOR_SIDE**2))
    clutter_rate: float = _parameter(0.219, "How fast foliage and rain are learnt; 0 for never", span=(0, 32))
    max_objects: int = _parameter(1000, "Pieces kept in a frame, the heaviest", span=(1, 100_000))
    softcore_objects: int = _parameter(60, "The most that a soft-core is built to keep", span=(1, 1000))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sensor or self.view_parameters:
            self._fit_to_view()
        for parameter in NETWORK_FIELDS:
            object.__setattr__(self, parameter.name, checked(parameter.name, getattr(self, parameter.name)))
        self._check_together()

    def _fit_to_view(self) -> None:
        stated = ViewOptions(sensor=self.sensor_size)  # checks it
        view = self.view_of(stated.sensor or self.sensor_size)
        width, height = view.network_size
        is_implied = view.is_whole or (view.sensor == (width, height) and not view.resizes)
        # Cut to the sensor, as the hardware holds them, so that no mask takes two registers.
        masks = ((x, y, min(w, view.sensor[0] - x), min(h, view.sensor[1] - y)) for x, y, w, h in view.masks)
        fitted = {"width": width, "height": height, "masks": tuple(dict.fromkeys(masks))}
        for name, value in (fitted | {"sensor": None if is_implied else view.sensor}).items():
            object.__setattr__(self, name, value)

    def _check_together(self) -> None:
        self._require("stride", self.window // 2 + 1, self.window, "windows must overlap by under 50%, with no gaps")
        self._require("bin_px", math.ceil(self.stride / 32), self.stride, "a cell has 1 to 32 bins a side")
        horizon_ms = self.horizon_ticks * self.tick_us / 1000
        horizon = "raise tick_us or stamp_bits for more"
        self._require("dead_time_ms", 0, horizon_ms, horizon)
        for name in ("tau_m_ms", "tau_g_ms", *["pixel_tau_ms"] * bool(self.pixel_bits)):
            self._require(name, self.tick_us / 4000, horizon_ms, "set by tick_us and stamp_bits")
        least, most = 1 / 2**FRACTION_BITS, self.state_max / 2**FRACTION_BITS
        self._require("weight", least, most)
        self._require("threshold", least, most)
        if self.lateral_weight:
            self._require("lateral_weight", least, most, "0 turns it off")
        if not self.pixel_bits:
            self._require("pixel_threshold", 1, 1, "more needs pixel_bits above 0")

    def _require(self, name: str, low: float, high: float, why: str = "") -> None:
        _require(name, getattr(self, name), low, high, why)

    @property
    def build_parameters(self) -> dict[str, int | str]:
        """Configurations that agree on these run on one bitstream, if it has room for their masks."""
        shape = {p.name: getattr(self, p.name) for p in NETWORK_FIELDS if p.metadata["build"]}
        shape |= {"lateral": self.lateral, "adapts": self.adapts}
        if (view := self.view).moves:
            shape["view"] = repr((view.sensor, view.flip_x, view.flip_y, view.region, view.binning, self.merges))
        return shape

    @property
    def sensor_size(self) -> Size:
        return self.sensor or (self.width, self.height)

    @property
    def view(self) -> View:
        return self.view_of(self.sensor_size)

    @property
    def network(self) -> Self:
        """The same network, for events that have been through the view already."""
        return replace(self, sensor=None, **WHOLE_VIEW)

    @property
    def merges(self) -> bool:
        """Whether events that are binned into one pixel at one moment have the effect of a single one."""
        return self.binning > 1 and not self.pixel_bits and self.dead_ticks > 0

    @property
    def x(self) -> Axis:
        return Axis(self.width, self.window, self.stride, self.bin_px)

    @property
    def y(self) -> Axis:
        return Axis(self.height, self.window, self.stride, self.bin_px)

    @property
    def neurons(self) -> int:
        return self.x.neurons * self.y.neurons

    @property
    def frame_us(self) -> int:
        return round(self.frame_ms * 1000)

    @property
    def tick_shift(self) -> int:
        return self.tick_us.bit_length() - 1

    @property
    def horizon_ticks(self) -> int:
        """A neuron left alone for this long is at rest. The other half of a stamp's range is the sweep's margin."""
        return 2 ** (self.stamp_bits - 1)

    @property
    def ticks_to_rest(self) -> int:
        """After the last event. Lateral excitation lands a tick after it, so rest comes one tick later too."""
        return self.horizon_ticks + 1

    @property
    def dead_ticks(self) -> int:
        return round(self.dead_time_ms * 1000 / self.tick_us)

    @property
    def pixel_weight_code(self) -> int:
        """What one event adds to a pixel's potential."""
        return 2 ** max(self.pixel_bits - MAX_PIXEL_THRESHOLD.bit_length(), 0)

    @property
    def pixel_threshold_code(self) -> int:
        return round(self.pixel_threshold * self.pixel_weight_code)

    @property
    def state_bits(self) -> int:
        """Of a convolution neuron's potential and of its current: room for a spike from every pixel of a window."""
        return max((self.window**2 - 1).bit_length(), 6) + FRACTION_BITS

    @property
    def state_max(self) -> int:
        return 2**self.state_bits - 1

    @property
    def weight_code(self) -> int:
        return round(self.weight * 2**FRACTION_BITS)

    @property
    def threshold_code(self) -> int:
        return round(self.threshold * 2**FRACTION_BITS)

    @property
    def lateral_weight_code(self) -> int:
        return round(self.lateral_weight * 2**FRACTION_BITS)

    @property
    def lateral(self) -> bool:
        return self.lateral_weight > 0

    @property
    def adapts(self) -> bool:
        return self.deviations > 0

    @property
    def bins(self) -> int:
        """Spike counts that a neuron keeps along each side of its cell."""
        return self.x.bins if self.boxes == "trimmed" else 0

    @property
    def count_bits(self) -> int:
        """Room for every pixel of a bin to spike four times in a frame."""
        return (4 * self.bin_px * self.stride).bit_length()


NETWORK_FIELDS = [parameter for parameter in fields(Config) if parameter.metadata]  # all but the view's


def checked(name: str, value: Any) -> Any:
    """One parameter in its own type, if it lies in the range that it has whatever the others are."""
    parameter = Config.__dataclass_fields__[name]
    value, span, choices = _as_type(name, value, parameter.type), *map(parameter.metadata.get, ("span", "choices"))
    if span:
        _require(name, value, *span)
    if choices and value not in choices:
        raise UserError(f"{name} = {value!r} is not one of {', '.join(map(str, choices))}")
    return value


def _require(name: str, value: float, low: float, high: float, why: str = "") -> None:
    if not low <= value <= high:
        reason = f" ({why})" if why else ""
        raise UserError(f"{name} = {value} is outside its range, {low:.10g} to {high:.10g}{reason}")


def _as_type(name: str, value: Any, kind: Any) -> Any:
    """Plain Python values only, so that NumPy scalars and whole floats are welcome and nothing is rounded."""
    try:
        if not isinstance(value, bool) and kind(value) == value:
            return kind(value)
    except (TypeError, ValueError, OverflowError):
        pass
    wanted = {int: "a whole number", float: "a number", str: "text"}[kind]
    raise UserError(f"{name} = {value!r} is not {wanted}")
