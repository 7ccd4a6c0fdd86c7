"""The options that name lines and zones, and say how pixels relate to metres."""

from collections.abc import Callable
from typing import Any

import click

from snn_rpn.support.counting import ANCHORS, FORGET_S


def _numbers(text: str, example: str) -> list[float]:
    try:
        return list(map(float, text.split(",")))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not numbers with commas between them, such as {example}") from None


def _by_name(kind: str, example: str) -> Callable[..., dict[str, list[float]]]:
    def parse(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[float]]:
        shapes = {}
        for number, text in enumerate(texts, 1):
            name, _equals, numbers = text.rpartition("=")
            if (name := name or f"{kind} {number}") in shapes:
                raise click.BadParameter(f"two are named {name!r}")
            shapes[name] = _numbers(numbers, example)
        return shapes

    return parse


def _ground_points(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Any:
    points = [_numbers(text, "120,95,0,3.5") for text in texts]
    if any(len(point) != 4 for point in points):
        raise click.BadParameter("give it once for each point, as X,Y in pixels and then X,Y in metres")
    return points or None


lines_option = click.option(
    "--line",
    "lines",
    multiple=True,
    callback=_by_name("line", "0,90,240,90"),
    metavar="[NAME=]X1,Y1,X2,Y2",
    help="Count what crosses this segment; may be repeated.",
)
zones_option = click.option(
    "--zone",
    "zones",
    multiple=True,
    callback=_by_name("zone", "20,60,80,40"),
    metavar="[NAME=]X,Y,W,H",
    help="Time what is in this rectangle, or in the polygon X1,Y1,X2,Y2,X3,Y3...; may be repeated.",
)
scale_option = click.option("--scale", type=float, metavar="METRES", help="The size of a pixel, for speeds in km/h.")
ground_option = click.option(
    "--ground",
    multiple=True,
    callback=_ground_points,
    metavar="X,Y,XM,YM",
    help="A pixel, and its place on the ground in metres. Four or more give km/h under perspective.",
)
anchor_option = click.option(
    "--anchor",
    type=click.Choice(list(ANCHORS)),
    default="centre",
    show_default=True,
    help="The point of a box that counts.",
)
margin_option = click.option(
    "--margin",
    "margin_px",
    type=float,
    metavar="PX",
    help="How far past a line it must go.  [default: half of its box]",
)
forget_option = click.option(
    "--forget",
    "forget_s",
    type=float,
    default=FORGET_S,
    show_default=True,
    metavar="S",
    help="How long an id may be unseen.",
)
