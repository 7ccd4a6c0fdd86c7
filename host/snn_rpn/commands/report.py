"""`snn-rpn report`."""

import json
from pathlib import Path

import click

from snn_rpn.config_options import ConfigChoice, config_options
from snn_rpn.recording_options import Reading, recording_options


@click.command("report")
@click.argument("path", metavar="[REC]", type=Path, required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@config_options
@recording_options
def command(path: Path | None, as_json: bool, choice: ConfigChoice, reading: Reading) -> None:
    """Memory and operations, beside the paper's equations.

    With a recording, alpha, r and the event rate are measured on it. Without one they are the paper's.
    """
    from snn_rpn import report
    from snn_rpn.progress import chunks_with_progress
    from snn_rpn_model.spec.equations import Activity

    if path:
        recording, config = reading.open(path, choice)
        origin_us = recording.origin_us(config.frame_us)
        activity, mean_shift_ops = report.measure(chunks_with_progress(recording), config, origin_us)
    else:
        config, activity, mean_shift_ops = choice.config(), Activity(), None
    memories = report.core_memories(config)
    sections = [
        report.activity_section(config, activity, measured=path is not None),
        report.memory_section(config, activity, memories),
        report.operations_section(config, activity),
        report.mean_shift_section(config, memories, mean_shift_ops),
    ]
    click.echo(json.dumps(report.as_json(sections), indent=2) if as_json else report.as_text(sections))
