"""What commands do with a board beside replaying: ask how it was built, test it, and listen to its sensor."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import click
from click.core import ParameterSource

from snn_rpn.board import LiveSensor, describe_board
from snn_rpn.board.ports import VIRTUAL, connect, port_after_programming
from snn_rpn.board.selftest import LISTEN_S, selftest
from snn_rpn.board.session import Session
from snn_rpn.board.transport import LinkError, Transport
from snn_rpn.cli.choice import ConfigChoice
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes

RATE_PERIOD_S, LOGGED_RATE_PERIOD_S = 5, 60  # on a terminal, and elsewhere


def as_built(choice: ConfigChoice, port: str) -> ConfigChoice:
    """The board's build parameters, under those that the user gave. A virtual board is built to fit instead."""
    if port == VIRTUAL:
        return choice
    description = describe_board(port)
    if click.get_current_context().get_parameter_source("preset_name") is ParameterSource.DEFAULT:
        choice = replace(choice, preset=description.preset)
    size = {"width": description.port.width, "height": description.port.height}
    return replace(choice, parameters=size | description.parameters | choice.parameters, board=port)


def run_selftest(transport: Transport, listen_s: float = LISTEN_S) -> None:
    for finding in selftest(transport, listen_s):
        click.echo(f"{finding.check:<13}{'FAILED: ' * finding.failed}{finding.text}")
        if finding.failed:
            raise UserError(f"{transport.name}: the self-test failed: {finding.text.partition(';')[0]}")
    click.echo("The board works.")


def check_programmed(port: str | None, config: Config) -> None:
    found = port_after_programming(port)
    if not found:
        click.echo("THE BOARD WAS NOT TESTED, as its port is not known: run snn-rpn selftest --port DEV", err=True)
        return
    with connect(found, config) as transport:
        Session(transport, config, 0, listens=True)  # refuses a board that still holds another build
        run_selftest(transport)


def listen(port: str, config: Config, write: Callable[[Boxes], None]) -> tuple[dict[str, int], LinkError | None]:
    """Until an interrupt or the loss of the board, which is returned, so that the caller can keep what was written."""
    period_s, due_s = RATE_PERIOD_S if sys.stderr.isatty() else LOGGED_RATE_PERIOD_S, 0.0
    sensor, loss = LiveSensor(port, config), None
    try:
        with sensor, suppress(KeyboardInterrupt):
            for boxes in sensor:
                write(boxes)
                if sensor.rate_hz is not None and time.monotonic() >= due_s:
                    click.echo(_progress(sensor, sensor.rate_hz), err=True)
                    due_s = time.monotonic() + period_s
    except LinkError as error:
        if not sensor.elapsed_s:  # an earlier run's file is worth more than an empty one
            raise
        loss = error
    if sensor.elapsed_s:
        click.echo(f"In all, {_progress(sensor, sensor.stats['events'] / sensor.elapsed_s)}", err=True)
    return sensor.stats, loss


def _progress(sensor: LiveSensor, rate_hz: float) -> str:
    return f"{sensor.elapsed_s:,.1f} s: {rate_hz:,.0f} events/s, {sensor.stats['boxes']:,} boxes"
