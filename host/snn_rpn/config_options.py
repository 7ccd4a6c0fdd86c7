"""The configuration options that every command shares."""

import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.config_file import read_parameters
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import PRESETS, preset


@dataclass(frozen=True)
class ConfigChoice:
    """What the user asked for. The options override the file, which overrides the preset."""

    preset: str
    parameters: dict[str, Any]
    sensor: tuple[int, int] | None  # as given by --sensor

    def config(self, **fallbacks: Any) -> Config:
        """`fallbacks`, such as a recording's size, fill in what the user left open."""
        return preset(self.preset, **fallbacks | self.parameters)


def _sensor(text: str) -> tuple[int, int]:
    try:
        width, height = map(int, text.lower().replace("×", "x").split("x"))
    except ValueError:
        raise UserError(f"--sensor takes WIDTHxHEIGHT, such as 240x180, not {text!r}") from None
    return width, height


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UserError(f"--set takes NAME=VALUE, such as threshold=4, not {text!r}")
    for number in (int, float):
        with suppress(ValueError):
            return name, number(value)
    return name, value


def config_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them on as one argument, `choice`."""

    @click.option("--preset", "preset_name", type=click.Choice(list(PRESETS)), default="default", show_default=True)
    @click.option("--config", "config_path", type=Path, metavar="FILE", help="Parameters as TOML, over the preset.")
    @click.option("--sensor", metavar="WxH", help="Sensor size in pixels.")
    @click.option("--frame-ms", type=float, help=f"Frame period.  [default: {Config.frame_ms}]")
    @click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="Any parameter; may be repeated.")
    @functools.wraps(command)
    def with_choice(
        preset_name: str,
        config_path: Path | None,
        sensor: str | None,
        frame_ms: float | None,
        assignments: tuple[str, ...],
        **others: Any,
    ) -> None:
        parameters = read_parameters(config_path) if config_path else {}
        size = None if sensor is None else _sensor(sensor)
        if size:
            parameters["width"], parameters["height"] = size
        if frame_ms is not None:
            parameters["frame_ms"] = frame_ms
        parameters.update(map(_assignment, assignments))
        command(choice=ConfigChoice(preset_name, parameters, size), **others)

    return with_choice
