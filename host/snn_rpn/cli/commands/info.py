"""`snn-rpn info`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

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
    """What a recording holds, with its noise, flicker, lamps and hot pixels."""
    from snn_rpn.recordings.recording import Recording
    from snn_rpn.recordings.summary import summarise
    from snn_rpn.support.progress import chunks_with_progress

    recording = Recording(path, replace(reading, sensor=sensor))
    summary = summarise(recording, chunks_with_progress(recording))
    if as_json:
        click.echo(json.dumps(summary, indent=2))
        return
    for name in summary:
        for line in _lines(name, summary):
            click.echo(f"{name:<14}{line}")


def _lines(name: str, summary: dict[str, Any]) -> list[str]:
    """No line for what was not found, so that the text names only what is there."""
    value = summary[name]
    if value is None or name in ("warnings", "hot_pixel_count"):
        return []
    if name == "busiest_pixel":
        return ["{x},{y} at {rate_hz:,} Hz".format(**value)]
    if name == "flicker":
        return [f"{value['frequency_hz']:g} Hz on {100 * value['share']:.3g}% of pixels, like a {value['kind']}"]
    if isinstance(value, list):
        lines = ["{x},{y},{w},{h} at {rate_hz:,g} Hz".format(**place) for place in value]
        unlisted = summary["hot_pixel_count"] - len(value) if name == "hot_pixels" else 0
        return [*lines, f"and {unlisted:,} more"] if unlisted else lines
    return [f"{value:,}" if isinstance(value, int) else str(value)]
