"""`snn-rpn virtual`."""

from contextlib import suppress
from pathlib import Path
from threading import Event

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import clustering_option, config_options
from snn_rpn.cli.options.recording import recording_options
from snn_rpn.cli.options.sensor_port import sensor_port_options
from snn_rpn.recordings.reading import Reading
from snn_rpn.support.extras import needs_extra


@click.command("virtual")
@click.argument("path", metavar="[REC]", type=Path, required=False)
@clustering_option
@sensor_port_options
@config_options
@recording_options
def command(path: Path | None, clustering: str, port_options: dict, choice: ConfigChoice, reading: Reading) -> None:
    """A simulated board on a pseudo-terminal, until Ctrl-C.

    Prints the path of its port. REC is played on its sensor pins whenever a program starts to listen.
    """
    if not path:
        reading.require_defaults()
    from snn_rpn.events import join

    with needs_extra("fpga"):
        from snn_rpn_boards.cores import make_core
        from snn_rpn_sim.board import SimulatedBoard
        from snn_rpn_sim.virtual_board import on_terminal, virtual_model

    recording, config = choice.open(path, reading) if path else (None, choice.config())
    config = recording.fit(config) if recording else config
    board = SimulatedBoard(virtual_model(config, core=make_core(config, clustering), port_options=port_options))
    if recording:
        events = join(recording.whole_chunks())
        board.load_sensor(events, (events["t"] - recording.origin_us(config.frame_us)) * 1000)
    with on_terminal(board) as port, suppress(KeyboardInterrupt):
        click.echo(port)
        click.echo("The board is running, for a {}x{} sensor.".format(*config.sensor_size), err=True)
        Event().wait()
