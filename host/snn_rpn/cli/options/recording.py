"""The options that say how to read a recording, which every command that takes one shares."""

import functools
import math
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from snn_rpn.recordings.reading import Reading, Region
from snn_rpn.support.units import TIME_UNITS_NS


def _region(text: str) -> Region:
    try:
        x, y, w, h = map(int, text.split(","))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not X,Y,W,H, such as 0,60,240,120") from None
    return x, y, w, h


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split(","))


def parse_origin_us(text: str) -> int:
    from snn_rpn.events import whole_us

    return whole_us(click.INT(text), "the origin")


origin_option = click.option(
    "--origin-us",
    type=parse_origin_us,
    metavar="N",
    help="Start of frame 1.  [default: a multiple of the frame period]",
)
boxes_option = click.option(
    "--boxes", "boxes_path", type=Path, metavar="FILE", help="Take the boxes from this file, not from the network."
)


def recording_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them on as one argument, `reading`."""

    @click.option("--time-unit", type=click.Choice(list(TIME_UNITS_NS)), help="Of a table or an array.")
    @click.option("--columns", type=_names, metavar="t,x,y,p", help="Order of a table or an array; _ skips a column.")
    @click.option("--flip-x", is_flag=True, help="Mirror left and right.")
    @click.option("--flip-y", is_flag=True, help="Mirror top and bottom.")
    @click.option("--start", "start_s", default=0.0, metavar="S", help="Skip this many seconds from the first event.")
    @click.option("--stop", "stop_s", default=math.inf, metavar="S", help="End this many seconds after it.")
    @click.option("--roi", type=_region, metavar="X,Y,W,H", help="Look at this region only.")
    @click.option("--mask", "masks", type=_region, multiple=True, metavar="X,Y,W,H", help="Ignore it; may be repeated.")
    @click.option("--bin", "binning", default=1, metavar="N", help="Merge N×N pixels into one.")
    @functools.wraps(command)
    def with_reading(**options: Any) -> None:
        ours = {field.name: options.pop(field.name) for field in fields(Reading) if field.name != "sensor"}
        command(reading=Reading(**ours), **options)

    return with_reading
