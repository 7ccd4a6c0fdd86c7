"""`snn-rpn fetch`."""

import click

from snn_rpn.support.extras import needs_extra


@click.command("fetch")
@click.argument("tools", type=click.Choice(["xilinx"]))
def command(tools: str) -> None:
    """Get the open tools for Xilinx chips, on Debian.

    They go into snn-rpn's cache folder, where `build` finds them. Nothing is installed, and root is not needed.
    """
    with needs_extra("fpga"):
        from snn_rpn_boards.xc7 import toolbox

    for name, version in toolbox.fetch().versions().items():
        click.echo(f"{name} {version}")
    click.echo(f"The tools are in {toolbox.fetched_folder()}")
