"""The configuration that a command was given, and how it is fitted to a recording."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from snn_rpn.recordings.reading import Reading
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import preset
from snn_rpn_model.spec.view import MIN_NETWORK_SIDE, WHOLE_VIEW, overlaid

if TYPE_CHECKING:
    from snn_rpn.recordings.recording import Recording
    from snn_rpn_model.spec.formats import Boxes

_OF_A_FILE = ("the configuration", "remove that line")


@dataclass(frozen=True)
class ConfigChoice:
    """What the user asked for. The options override the file, which overrides the preset."""

    preset: str
    parameters: dict[str, Any]
    sensor: tuple[int, int] | None  # as given by --sensor
    path: Path | None = None  # as given by --config
    view_options: dict[str, Any] = field(default_factory=dict)  # as given by --bin, --roi, --mask and the flips
    board: str | None = None  # the port of the board whose build parameters are among them

    def config(self, **fallbacks: Any) -> Config:
        """`fallbacks`, such as a recording's size, fill in what the user left open."""
        return preset(self.preset, **fallbacks | overlaid(self.parameters, self.view_options))

    def timed_as(self, boxes: "Boxes | None") -> "ConfigChoice":
        """With the frame period that these boxes show, unless the user gave one."""
        from snn_rpn.frames.given import frame_us_of

        frame_us = None if boxes is None else frame_us_of(boxes)
        return replace(self, parameters={"frame_ms": frame_us / 1000} | self.parameters) if frame_us else self

    def open(self, path: Path, reading: Reading, stop: Event | None = None) -> "tuple[Recording, Config]":
        """The recording through the chosen view, and the network for its chunks. `Recording.fit` joins the two."""
        from snn_rpn.recordings.recording import Recording

        stored = {name: value for name, value in self.parameters.items() if name in WHOLE_VIEW}
        view = overlaid(stored, self.view_options | reading.view_parameters)
        reading = replace(reading, sensor=self.sensor, **view)
        # A file that says nothing of a view may have the size of the network that --roi or --bin makes.
        may_be_networks = not stored and (reading.roi is not None or reading.binning > 1)
        is_stated = self.parameters.keys() >= {"width", "height"} and not (self.sensor or may_be_networks)
        recording = Recording(path, reading, self.config().sensor_size if is_stated else None, stop)
        sensor, network = recording.view.sensor, recording.view.network_size
        for name, whole, seen in zip(("width", "height"), sensor, network, strict=True):
            fitting = (whole, seen if may_be_networks else max(whole, MIN_NETWORK_SIDE))
            if not self.sensor and self.parameters.get(name, whole) not in fitting:
                holder, cure = (f"the board on {self.board}", "build it again") if self.board else _OF_A_FILE
                raise UserError(
                    f"{holder} has {name} = {self.parameters[name]}, but {recording.name} gives "
                    f"{sensor[0]}x{sensor[1]} pixels; {cure}, or give --sensor WxH"
                )
        return recording, preset(self.preset, **self.parameters | view | {"sensor": sensor}).network
