"""`snn-rpn info`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from snn_rpn.cli.options.config import sensor_option
from snn_rpn.cli.options.recording import recording_options
from snn_rpn.recordings.reading import Reading
from snn_rpn.support.errors import describe
from snn_rpn_model.spec.errors import UserError


@click.command("info")
@click.argument("paths", metavar="REC...", type=Path, nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@sensor_option
@recording_options
def command(paths: tuple[Path, ...], as_json: bool, sensor: tuple[int, int] | None, reading: Reading) -> None:
    """What a recording holds, with its noise, flicker, lamps and hot pixels.

    REC is a file, a folder of them, or - for standard input.
    """
    from snn_rpn.recordings.finding import recordings_in

    recordings, reading = recordings_in(paths), replace(reading, sensor=sensor)
    if len(paths) == 1 and recordings == list(paths):
        summary = _summary(recordings[0], reading)
        click.echo(json.dumps(summary, indent=2) if as_json else _text(summary))
        return
    summaries, failed = {}, 0
    for path in recordings:
        try:
            summaries[str(path)] = summary = _summary(path, reading)
        except (UserError, OSError) as error:
            click.echo(f"Error: {describe(error)}", err=True)
            failed += 1
            continue
        if not as_json:
            click.echo(_text({"file": str(path)} | summary) + "\n")
    if as_json:
        click.echo(json.dumps(summaries, indent=2))
    if failed:
        raise UserError(f"{failed} of {len(recordings)} recordings failed")


def _summary(path: Path, reading: Reading) -> dict[str, Any]:
    from snn_rpn.recordings.recording import Recording
    from snn_rpn.recordings.summary import summarise
    from snn_rpn.support.progress import chunks_with_progress

    recording = Recording(path, reading)
    return summarise(recording, chunks_with_progress(recording))


def _text(summary: dict[str, Any]) -> str:
    return "\n".join(f"{name:<14}{line}" for name in summary for line in _lines(name, summary))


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
