"""The options that shape a board's sensor port."""

import functools
from collections.abc import Callable
from typing import Any

import click

from snn_rpn_model.spec.sensor_port import DELAYS, MAX_DELAY_NS, OPTIONS, SensorPort

_MEANINGS = {
    "delay": "From a {}'s request until it is read.",
    "hold": "How long a {}'s acknowledge outlasts its request.",
}


def sensor_port_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them on as one argument, `port_options`."""

    @functools.wraps(command)
    def with_port(**others: Any) -> None:
        port_options = {name: others.pop(name) for name in OPTIONS}
        command(port_options=port_options, **others)

    for name in reversed(DELAYS):
        word, kind, _ = name.split("_")
        click.option(
            f"--{name.replace('_', '-')}",
            type=click.IntRange(0, MAX_DELAY_NS),
            default=getattr(SensorPort, name),
            show_default=True,
            metavar="N",
            help=_MEANINGS[kind].format(word),
        )(with_port)
    plain = "A row on the sensor's bus is y and a column is x, even if it has a DAVIS's size."
    return click.option("--plain-wiring", is_flag=True, help=plain)(with_port)
