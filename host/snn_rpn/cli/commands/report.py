"""`snn-rpn report`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snn_rpn.cli.build_folder import require_own_build
from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import clustering_option, config_options
from snn_rpn.cli.options.recording import recording_options
from snn_rpn.cli.options.sweep import sweep_option, swept_choices
from snn_rpn.recordings.reading import Reading
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError

if TYPE_CHECKING:
    from snn_rpn.cost.report import Section


@click.command("report")
@click.argument("path", metavar="[REC]", type=Path, required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option(
    "--build", "folders", type=Path, multiple=True, metavar="DIR", help="Add a finished build; may be repeated."
)
@click.option("--boards", "all_boards", is_flag=True, help="Add every board, built into build/BOARD (some minutes).")
@sweep_option
@click.option("--plot", type=Path, metavar="FILE", help="Draw the sweep or the builds, as PNG, SVG or PDF.")
@clustering_option
@config_options
@recording_options
def command(
    path: Path | None,
    as_json: bool,
    folders: tuple[Path, ...],
    all_boards: bool,
    sweeps: tuple[str, ...],
    plot: Path | None,
    clustering: str,
    choice: ConfigChoice,
    reading: Reading,
) -> None:
    """Memory, operations and FPGA resources, beside the paper's.

    With a recording, alpha, r and the event rate are measured on it. Without one they are the paper's.
    RAM blocks, and the chips that have as many, are counted without building.
    """
    from snn_rpn.cost import board_report, chips, report
    from snn_rpn.support.progress import chunks_with_progress
    from snn_rpn_model.spec.equations import Activity

    def show(sections: list[report.Section]) -> None:
        click.echo(json.dumps(report.as_json(sections), indent=2) if as_json else report.as_text(sections))

    if plot and not ((sweeps or folders or all_boards) and plot.suffix.lower() in (".png", ".svg", ".pdf")):
        raise UserError("--plot takes a .png, .svg or .pdf file, and needs --sweep, --build DIR or --boards")
    if sweeps:
        if path or folders or all_boards:
            raise UserError("--sweep takes no recording, --build or --boards; give those to a report of their own")
        reading.require_defaults()
        show([_sweep(choice, sweeps, clustering, plot)])
        return
    builds = [board_report.read_build(folder) for folder in folders]
    if path:
        recording, config = choice.open(path, reading)
        origin_us = recording.origin_us(config.frame_us)
        activity, mean_shift_ops = report.measure(chunks_with_progress(recording), config, origin_us)
    else:
        reading.require_defaults()
        config, activity, mean_shift_ops = choice.config(), Activity(), None
    built = recording.fit(config) if path else config
    memories = report.core_memories(config)
    sections = [
        report.activity_section(config, activity, measured=path is not None),
        report.memory_section(config, activity, memories),
        report.operations_section(config, activity),
        report.mean_shift_section(config, memories, mean_shift_ops),
        chips.chips_section(chips.needs(built, clustering, choice.parameters)),
    ]
    if all_boards:
        builds += map(board_report.read_build, _build_every_board(choice, built, clustering))
    if builds:
        sections.append(board_report.boards_section(builds))
    if plot:
        board_report.plot_builds(builds, plot)
    show(sections)


def _sweep(choice: ConfigChoice, sweeps: tuple[str, ...], clustering: str, plot: Path | None) -> "Section":
    from tqdm import tqdm

    from snn_rpn.cost import sweep
    from snn_rpn.support.progress import DELAY_S

    choices = tqdm(swept_choices(choice, sweeps), desc="Counting", delay=DELAY_S, leave=False, disable=None)
    points = [sweep.measure(swept, varied.config(), clustering, varied.parameters) for swept, varied in choices]
    if plot:
        sweep.plot_sweep(points, plot)
    return sweep.sweep_section(points)


def _build_every_board(choice: ConfigChoice, config: Config, clustering: str) -> Iterator[Path]:
    from snn_rpn.cost.chips import for_board
    from snn_rpn_boards import build, catalogue

    for name in catalogue.NAMES:
        board, folder = catalogue.load(name), Path("build", name)
        click.echo(f"Building for {name}", err=True)
        try:
            require_own_build(folder)
            build.build(board, for_board(config, name, choice.parameters), folder, clustering=clustering)
        except UserError as error:  # the other boards may still hold it
            click.echo(f"{name} is left out: {error}", err=True)
        else:
            yield folder
