"""`snn-rpn count`."""

from pathlib import Path
from typing import Any

import click

from snn_rpn.cli.options.places import (
    anchor_option,
    forget_option,
    ground_option,
    lines_option,
    margin_option,
    scale_option,
    zones_option,
)
from snn_rpn.output import keep_apart, require_suffix
from snn_rpn_model.spec.errors import UserError


@click.command("count")
@click.argument("path", metavar="BOXES", type=Path)
@lines_option
@zones_option
@click.option("--interval", "interval_s", type=float, metavar="S", help="Give totals for every S seconds too.")
@scale_option
@ground_option
@click.option("--objects", "objects_path", type=Path, metavar="FILE.csv", help="A row for each crossing and visit.")
@click.option("--totals", "totals_path", type=Path, metavar="FILE.csv", help="The totals, or those of each interval.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option("--frame-ms", type=float, help="Frame period, for boxes without times, as in MOTChallenge text.")
@anchor_option
@margin_option
@forget_option
def command(path: Path, objects_path: Path | None, totals_path: Path | None, as_json: bool, **options: Any) -> None:
    """Crossings of lines, and time spent in zones.

    BOXES is a file from `detect`, or - for a pipe, which is reported as it goes until it ends or Ctrl-C.

    \b
    Forward is from left to right, as seen from a line's first point:
        X1,Y1 o-------+-------o X2,Y2
                      v forward
    """
    if not options["lines"] and not options["zones"]:
        raise UserError("give --line X1,Y1,X2,Y2 or --zone X,Y,W,H")
    if as_json and Path("-") in (objects_path, totals_path):
        raise UserError("--json takes standard output; give a file name in place of -")
    from snn_rpn.cli.count_job import CountJob
    from snn_rpn.counting import Counter

    keep_apart([objects_path, totals_path], [path])
    for output in (objects_path, totals_path):
        require_suffix(output, ".csv")
    CountJob(Counter(**options), objects_path, totals_path, as_json).run(path)
