"""The configuration options that every command shares."""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.config_file import read_parameters
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import PRESETS, overridden
from snn_rpn_model.spec.sensor_port import CAMERAS

_OBJECT_HELP = f"The smallest objects of interest are about N pixels across.  [default: {Config.object_px}]"


def parse_sensor(text: str) -> tuple[int, int]:
    if text.lower() in CAMERAS:
        return CAMERAS[text.lower()].size
    try:
        width, height = map(int, text.lower().replace("×", "x").split("x"))
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not WIDTHxHEIGHT, such as 240x180, or one of {', '.join(CAMERAS)}"
        ) from None
    return width, height


sensor_option = click.option(
    "--sensor", type=parse_sensor, metavar="WxH", help="Sensor size in pixels, or a name such as davis346."
)
clustering_option = click.option(
    "--clustering",
    type=click.Choice(["host", "softcore"]),
    default="host",
    show_default=True,
    help="The FPGA sends proposals for its host to cluster, or boxes from a processor of its own.",
)


def parse_assignment(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UserError(f"--set takes NAME=VALUE, such as threshold=4, not {text!r}")
    for number in (int, float):
        with suppress(ValueError):
            return name, number(value)
    return name, {"true": True, "false": False}.get(value.lower(), value)


def config_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them on as one argument, `choice`."""

    @click.option("--preset", "preset_name", type=click.Choice(list(PRESETS)), default="default", show_default=True)
    @click.option("--config", "config_path", type=Path, metavar="FILE", help="Parameters as TOML, over the preset.")
    @sensor_option
    @click.option("--frame-ms", type=float, help=f"Frame period.  [default: {Config.frame_ms}]")
    @click.option("--object-px", type=int, metavar="N", help=_OBJECT_HELP)
    @click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="Any parameter; may be repeated.")
    @functools.wraps(command)
    def with_choice(
        preset_name: str,
        config_path: Path | None,
        sensor: tuple[int, int] | None,
        frame_ms: float | None,
        object_px: int | None,
        assignments: tuple[str, ...],
        **others: Any,
    ) -> None:
        options: dict[str, Any] = {"frame_ms": frame_ms, "object_px": object_px}
        if sensor:
            options["width"], options["height"] = sensor
        options = {name: value for name, value in options.items() if value is not None}
        parameters = overridden(
            read_parameters(config_path) if config_path else {}, options | dict(map(parse_assignment, assignments))
        )
        if sensor and sensor != (parameters["width"], parameters["height"]):
            raise UserError("--set gives another width or height than --sensor; leave one out")
        command(choice=ConfigChoice(preset_name, parameters, sensor, config_path), **others)

    return with_choice
