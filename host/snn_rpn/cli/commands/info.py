"""`snn-rpn info`."""

import json
from dataclasses import replace
from pathlib import Path

import click

from snn_rpn.cli.options.config import sensor_option
from snn_rpn.cli.options.recording import recording_options
from snn_rpn.recordings.reading import Reading


@click.command("info")
@click.argument("path", metavar="REC", type=Path)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@sensor_option
@recording_options
def command(path: Path, as_json: bool, sensor: tuple[int, int] | None, reading: Reading) -> None:
    """What a recording holds."""
    from snn_rpn.recordings.recording import Recording
    from snn_rpn.recordings.summary import summarise
    from snn_rpn.support.progress import chunks_with_progress

    recording = Recording(path, replace(reading, sensor=sensor))
    summary = summarise(recording, chunks_with_progress(recording))
    if as_json:
        click.echo(json.dumps(summary, indent=2))
        return
    for name, value in summary.items():
        if isinstance(value, dict):
            value = "{x},{y} at {rate_hz:,} Hz".format(**value)
        if name != "warnings" and value is not None:
            click.echo(f"{name:<14}{value:,}" if isinstance(value, int) else f"{name:<14}{value}")
