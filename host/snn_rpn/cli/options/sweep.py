"""`--sweep`, and the configurations that it asks for."""

import math
from dataclasses import replace
from itertools import product
from typing import Any

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import parse_assignment, parse_sensor
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import overridden

MAX_COMBINATIONS = 200

sweep_option = click.option(
    "--sweep",
    "sweeps",
    multiple=True,
    metavar="NAME=A,B,...",
    help="Compare these values of a parameter, or of `sensor`. If repeated, every combination is taken.",
)


def swept_choices(choice: ConfigChoice, sweeps: tuple[str, ...]) -> list[tuple[dict[str, Any], ConfigChoice]]:
    """Each legal combination, with its values. The others are noted; a value that is never legal is an error."""
    values = _values(sweeps)
    if (total := math.prod(map(len, values.values()))) > MAX_COMBINATIONS:
        raise UserError(f"--sweep gives {total:,} combinations; the most is {MAX_COMBINATIONS}")
    legal, illegal = [], []
    for combination in product(*values.values()):
        swept = dict(zip(values, combination, strict=True))
        try:
            varied = replace(choice, parameters=overridden(choice.parameters, _parameters(swept)))
            varied.config()
            legal.append((swept, varied))
        except UserError as error:
            illegal.append((swept, f"{', '.join(f'{name}={value}' for name, value in swept.items())}: {error}"))
    used = {pair for swept, _ in legal for pair in swept.items()}
    if never_legal := [why for swept, why in illegal if not used.issuperset(swept.items())]:
        raise UserError(f"--sweep {never_legal[0]}")
    for _, why in illegal:
        click.echo(f"Left out {why}", err=True)
    return legal


def _values(sweeps: tuple[str, ...]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = {}
    for sweep in sweeps:
        name, equals, texts = (part.strip() for part in sweep.partition("="))
        if not equals:
            raise UserError(f"--sweep takes NAME=A,B,..., such as window=8,16 or sensor=240x180,640x480, not {sweep!r}")
        values.setdefault(name, []).extend(parse_assignment(f"{name}={text}")[1] for text in texts.split(","))
    if "sensor" in values and values.keys() & {"width", "height"}:
        raise UserError("--sweep has both sensor and one of its sides; leave one out")
    return values


def _parameters(swept: dict[str, Any]) -> dict[str, Any]:
    parameters = dict(swept)
    if "sensor" in parameters:
        parameters["width"], parameters["height"] = parse_sensor(str(parameters.pop("sensor")))
    return parameters
