"""The configuration that a command was given, and how it is fitted to a recording."""

from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from snn_rpn.recordings.reading import Reading
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import preset

if TYPE_CHECKING:
    from snn_rpn.recordings.recording import Recording
    from snn_rpn_model.spec.formats import Boxes

MIN_NETWORK_SIDE = 32


@dataclass(frozen=True)
class ConfigChoice:
    """What the user asked for. The options override the file, which overrides the preset."""

    preset: str
    parameters: dict[str, Any]
    sensor: tuple[int, int] | None  # as given by --sensor
    path: Path | None = None  # as given by --config

    @property
    def size(self) -> tuple[int, int] | None:
        """The sensor's, if the options or the file set both sides."""
        if not self.parameters.keys() >= {"width", "height"}:
            return None
        config = self.config()
        return config.width, config.height

    def config(self, **fallbacks: Any) -> Config:
        """`fallbacks`, such as a recording's size, fill in what the user left open."""
        return preset(self.preset, **fallbacks | self.parameters)

    def timed_as(self, boxes: "Boxes | None") -> "ConfigChoice":
        """With the frame period that these boxes show, unless the user gave one."""
        from snn_rpn.frames.given import frame_us_of

        frame_us = None if boxes is None else frame_us_of(boxes)
        return replace(self, parameters={"frame_ms": frame_us / 1000} | self.parameters) if frame_us else self

    def open(self, path: Path, reading: Reading, stop: Event | None = None) -> "tuple[Recording, Config]":
        """The recording, and the chosen configuration at its size."""
        from snn_rpn.recordings.recording import Recording

        configured = None if self.sensor else self.size
        is_whole = reading.roi is None and reading.binning == 1
        recording = Recording(path, replace(reading, sensor=self.sensor), configured if is_whole else None, stop)
        width, height = (max(side, MIN_NETWORK_SIDE) for side in (recording.width, recording.height))
        for name, side in (("width", width), ("height", height)):
            if not self.sensor and self.parameters.get(name, side) != side:
                raise UserError(
                    f"the configuration has {name} = {self.parameters[name]}, but {recording.name} gives "
                    f"{width}x{height} pixels; remove that line, or give --sensor WxH"
                )
        fitted = replace(self, parameters=self.parameters | {"width": width, "height": height})
        return recording, fitted.config()
