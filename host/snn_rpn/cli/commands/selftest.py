"""`snn-rpn selftest`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import clustering_option, config_options
from snn_rpn.support.extras import needs_extra
from snn_rpn_model.spec.errors import UserError


@click.command("selftest")
@click.option("--port", required=True, metavar="DEV", help="The board's serial port, or virtual.")
@click.option(
    "--listen-s",
    type=click.FloatRange(0.05, 60),
    default=1.0,
    show_default=True,
    help="The longest time for which to listen to the sensor.",
)
@click.option("--fault", type=click.Choice(["memory", "multiplier", "wire"]), help="Break this on the virtual board.")
@clustering_option
@config_options
def command(port: str, listen_s: float, fault: str | None, clustering: str, choice: ConfigChoice) -> None:
    """Whether a board and its sensor work.

    Says how the board was built, compares its memories and multipliers with the model, and listens to its sensor.
    Exits with 0 if it finds no fault. The options from --clustering on say how to build the virtual board; a real one
    needs none.
    """
    from snn_rpn.board.ports import VIRTUAL, connect
    from snn_rpn.board.session import Session
    from snn_rpn.cli.board_job import as_built, run_selftest

    if fault and port != VIRTUAL:
        raise UserError("--fault needs --port virtual")
    expected = as_built(choice, port).config() if choice.parameters else None
    board = _virtual_board(choice, clustering, fault, listen_s) if port == VIRTUAL else nullcontext(port)
    with board as path, connect(path, name=port) as transport:
        if expected:
            Session(transport, expected, 0)  # refuses a board that was built otherwise
        run_selftest(transport, listen_s)


@contextmanager
def _virtual_board(choice: ConfigChoice, clustering: str, fault: str | None, listen_s: float) -> Iterator[str]:
    with needs_extra("fpga"):
        from snn_rpn_boards.cores import make_core
        from snn_rpn_sim.board import SimulatedBoard
        from snn_rpn_sim.breakage import break_part, load_noise
        from snn_rpn_sim.virtual_board import on_terminal, virtual_model

    config = choice.config()
    board = SimulatedBoard(virtual_model(config, core=make_core(config, clustering)))
    load_noise(board, listen_s + 1)
    if fault:
        break_part(board, fault)
    with on_terminal(board) as path:
        yield path
