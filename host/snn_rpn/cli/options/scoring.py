"""The options that say how to score boxes against labels."""

import click

from snn_rpn.support.overlaps import OVERLAPS

overlaps_option = click.option(
    "--overlap",
    "overlaps",
    type=float,
    multiple=True,
    default=OVERLAPS,
    show_default=True,
    help="What a match must exceed; may be repeated.",
)
ignore_above_option = click.option(
    "--ignore-above",
    type=click.IntRange(0),
    default=0,
    metavar="ROW",
    help="Do not count an unmatched box whose centre is above this row.",
)
