"""The options that say how to read a recording, which every command that takes one shares."""

import functools
import math
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from snn_rpn.recordings.reading import Reading
from snn_rpn.support.units import TIME_UNITS_NS
from snn_rpn_model.spec.view import WHOLE_VIEW, Region

_ELSEWHERE = ("sensor", *WHOLE_VIEW)  # the fields of `Reading` that other options set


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


_VIEW_OPTIONS = (
    click.option("--flip-x", is_flag=True, help="Mirror left and right."),
    click.option("--flip-y", is_flag=True, help="Mirror top and bottom."),
    click.option("--roi", type=_region, metavar="X,Y,W,H", help="Look at this region only."),
    click.option("--mask", "masks", type=_region, multiple=True, metavar="X,Y,W,H", help="Ignore it; may be repeated."),
    click.option("--bin", "binning", type=int, metavar="N", help="Merge N×N pixels into one."),
)


def _with_view_options(command: Callable[..., None]) -> Callable[..., None]:
    return functools.reduce(lambda decorated, option: option(decorated), reversed(_VIEW_OPTIONS), command)


def _take_view(options: dict[str, Any]) -> dict[str, Any]:
    """Takes out the options of the view, and gives those that were typed. They join any `choice` too."""
    view = {name: value for name in WHOLE_VIEW if (value := options.pop(name)) is not False and value not in (None, ())}
    if "choice" in options:
        options["choice"] = replace(options["choice"], view_options=view)
    return view


def view_options(command: Callable[..., None]) -> Callable[..., None]:
    """For a command that takes no recording. Put it below `config_options`, whose `choice` gets them."""

    @_with_view_options
    @functools.wraps(command)
    def with_view(**options: Any) -> None:
        _take_view(options)
        command(**options)

    return with_view


def recording_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them on as one argument, `reading`."""

    @click.option("--camera", metavar="NAME", help="Of a file with several; a part of its name or topic will do.")
    @click.option("--metavision-clock", is_flag=True, help="Count a RAW file's time from 0, as Metavision does.")
    @click.option("--time-unit", type=click.Choice(list(TIME_UNITS_NS)), help="Of a table or an array.")
    @click.option("--columns", type=_names, metavar="t,x,y,p", help="Order of a table or an array; _ skips a column.")
    @click.option("--start", "start_s", default=0.0, metavar="S", help="Skip this many seconds from the first event.")
    @click.option("--stop", "stop_s", default=math.inf, metavar="S", help="End this many seconds after it.")
    @_with_view_options
    @functools.wraps(command)
    def with_reading(**options: Any) -> None:
        view = _take_view(options)
        ours = {field.name: options.pop(field.name) for field in fields(Reading) if field.name not in _ELSEWHERE}
        command(reading=Reading(**ours, **view), **options)

    return with_reading
