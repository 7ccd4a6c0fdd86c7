"""`snn-rpn demo`."""

from pathlib import Path

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import config_options
from snn_rpn.support.extras import needs_extra


@click.command("demo")
@click.option("-o", "--output", "folder", type=Path, default="demo", metavar="DIR", show_default=True)
@click.option("--bitstream/--no-bitstream", default=True, help="Build for the ULX3S, which takes about two minutes.")
@config_options
def command(folder: Path, bitstream: bool, choice: ConfigChoice) -> None:
    """The whole flow on a generated traffic scene.

    It runs the model and the RTL, scores the boxes, draws an animation, builds a bitstream and counts the traffic.
    """
    with needs_extra("fpga"):
        from snn_rpn.cli.demo import run_demo

    run_demo(choice.config(), folder, bitstream)
