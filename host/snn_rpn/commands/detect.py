"""`snn-rpn detect`."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from snn_rpn.config_options import ConfigChoice, config_options
from snn_rpn.output import whole_file
from snn_rpn.recording_options import Reading, recording_options


@click.command("detect")
@click.argument("path", metavar="REC", type=Path)
@click.option("-o", "--output", type=Path)
@click.option("--backend", type=click.Choice(["model", "rtl"]), default="model")
@click.option("--stats", "stats_path", type=Path)
@click.option("--origin-us", type=int)
@config_options
@recording_options
def command(
    path: Path,
    output: Path | None,
    backend: str,
    stats_path: Path | None,
    origin_us: int | None,
    choice: ConfigChoice,
    reading: Reading,
) -> None:
    """Boxes for a recording."""
    from snn_rpn.boxes_file import BoxWriter
    from snn_rpn.detector import Detector

    recording, config = reading.open(path, choice)
    with ExitStack() as stack:
        writer = BoxWriter(
            stack.enter_context(stack.enter_context(whole_file(output)).open("w")) if output else sys.stdout
        )
        detector = stack.enter_context(Detector(config, backend, origin_us))
        for chunk in recording.chunks():
            writer.write(detector.feed(chunk))
        writer.write(detector.flush())
        if stats_path:
            stack.enter_context(whole_file(stats_path)).write_text(json.dumps(detector.stats))
