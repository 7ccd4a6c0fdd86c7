"""`snn-rpn build`."""

from pathlib import Path

import click

from snn_rpn.cli.build_folder import require_own_build
from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import clustering_option, config_options
from snn_rpn.cli.options.recording import view_options
from snn_rpn.cli.options.sensor_port import sensor_port_options
from snn_rpn.support.extras import needs_extra
from snn_rpn_boards import catalogue
from snn_rpn_model.spec.errors import UserError


@click.command("build")
@click.argument("name", type=click.Choice(catalogue.NAMES))
@click.option("-o", "--output", "folder", type=Path, metavar="DIR", help="[default: build/BOARD]")
@click.option("--device", help="The chip on the board: 25F, 45F or 85F on the ULX3S, 35T or 100T on the Arty.")
@click.option("--clock-mhz", type=float, help="The core's clock, where the board's own does not suit.")
@clustering_option
@click.option(
    "--tools", type=click.Choice(["open", "vivado"]), help="For the Arty.  [default: Vivado, if it is on the PATH]"
)
@click.option("--program", is_flag=True, help="Then load the board, with openFPGALoader or iceprog, and test it.")
@click.option("--port", metavar="DEV", help="The board's serial port, for that test.  [default: the only one there is]")
@sensor_port_options
@config_options
@view_options
def command(
    name: str,
    folder: Path | None,
    device: str | None,
    clock_mhz: float | None,
    clustering: str,
    tools: str | None,
    program: bool,
    port: str | None,
    port_options: dict,
    choice: ConfigChoice,
) -> None:
    """A bitstream: the core behind a serial port and a sensor port."""
    if port and not program:
        raise UserError("--port is for the test that follows --program")
    with needs_extra("fpga"):
        from snn_rpn_boards import build

        board = catalogue.load(name)

    config, folder = choice.config(**board.parameters), folder or Path("build", name)
    require_own_build(folder, choice.path)
    if program:
        build.check_programmer(board, tools)
    report = build.build(
        board,
        config,
        folder,
        device=device,
        clock_mhz=clock_mhz,
        clustering=clustering,
        tools=tools,
        port_options=port_options,
    )
    click.echo(build.summary(folder, report))
    if program:
        from snn_rpn.cli.board_job import check_programmed

        build.program(board, folder, report)
        check_programmed(port, config)
