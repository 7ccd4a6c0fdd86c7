"""`snn-rpn export`."""

from pathlib import Path

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import clustering_option, config_options
from snn_rpn.support.extras import needs_extra


@click.command("export")
@config_options
@click.option(
    "--input",
    "input_format",
    type=click.Choice(["events", "evt2"]),
    default="events",
    show_default=True,
    help="The input stream: plain 64-bit events, or Prophesee's EVT 2.0.",
)
@clustering_option
@click.option("--name", default="snn_rpn", show_default=True, help="The top module, and the prefix of every other.")
@click.option("-o", "--output", "folder", type=Path, required=True, metavar="DIR", help="Folder to write.")
def command(choice: ConfigChoice, input_format: str, clustering: str, name: str, folder: Path) -> None:
    """Write the core as Verilog IP with AXI ports.

    With it come a C header, the clustering in C, a register table, a self-checking testbench and a script that
    packages it for Vivado.
    """
    config = choice.config()
    with needs_extra("fpga"):
        from snn_rpn.export import Ip, export_ip

    export_ip(Ip(config, name, input_format, clustering), folder, inputs=[choice.path])
    click.echo(f"Wrote {name} for a {config.width}x{config.height} sensor; see {folder / 'README.md'}", err=True)
