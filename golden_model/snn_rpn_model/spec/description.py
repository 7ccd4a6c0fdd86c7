"""What a board says of itself. Each character costs about one logic cell, so it leaves out all that goes unsaid."""

import json
import tomllib
from dataclasses import dataclass
from typing import Any, Self

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.config_file import to_toml
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import PRESETS, preset
from snn_rpn_model.spec.sensor_port import OPTIONS, SensorPort

DEFAULT_PRESET = "default"


@dataclass(frozen=True)
class Description:
    board: str
    clock_mhz: float
    preset: str
    parameters: dict[str, Any]  # the fewest that make the preset fit the hardware
    port_options: dict[str, Any]

    @classmethod
    def of(cls, board: str, clock_mhz: float, config: Config, port: SensorPort) -> Self:
        choices = {name: _fewest_parameters(name, config) for name in PRESETS}
        name = min(choices, key=lambda name: len(choices[name]))
        return cls(board, clock_mhz, name, choices[name], port.changes)

    @property
    def config(self) -> Config:
        return preset(self.preset, **self.parameters)

    @property
    def port(self) -> SensorPort:
        return SensorPort(*self.config.sensor_size, **self.port_options)

    @property
    def network(self) -> str:
        """In words, such as `the default preset with engines=1`."""
        return f"the {self.preset} preset" + f" with {', '.join(_assignments(self.parameters))}" * bool(self.parameters)

    def to_text(self) -> str:
        """Such as `ICEBreaker 25.5 engines=1`. A value is JSON."""
        named = {} if self.preset == DEFAULT_PRESET else {"preset": self.preset}
        return " ".join([self.board, f"{self.clock_mhz:g}", *_assignments(named | self.parameters | self.port_options)])

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Raises `ValueError` for any other text."""
        board, clock_mhz, *assignments = text.split(" ")
        values = {name: json.loads(value) for name, value in (word.split("=") for word in assignments)}
        port_options = {name: values.pop(name) for name in OPTIONS if name in values}
        return cls(board, float(clock_mhz), values.pop("preset", DEFAULT_PRESET), values, port_options)


def _assignments(values: dict[str, Any]) -> list[str]:
    return [f"{name}={json.dumps(value, separators=(',', ':'))}" for name, value in values.items()]


def _fewest_parameters(preset_name: str, config: Config) -> dict[str, Any]:
    """Drops each that the hardware does not need, from the last, since a parameter follows only earlier ones."""
    parameters = tomllib.loads(to_toml(config))
    del parameters["format_version"]
    for dropped in reversed(list(parameters)):
        fewer = {name: value for name, value in parameters.items() if name != dropped}
        if _fits(preset_name, fewer, config):
            parameters = fewer
    return parameters


def _fits(preset_name: str, parameters: dict[str, Any], config: Config) -> bool:
    try:
        other = preset(preset_name, **parameters)
    except UserError:
        return False
    # Windows for small objects are of little use without the thresholds that follow from their size.
    return (other.build_parameters, other.object_px) == (config.build_parameters, config.object_px)
