"""`snn-rpn paper`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import config_options
from snn_rpn.cli.options.recording import origin_option, recording_options
from snn_rpn.cli.options.scoring import ignore_above_option
from snn_rpn.output import own_files, require_folder
from snn_rpn.recordings.reading import Reading
from snn_rpn.support.extras import needs_extra
from snn_rpn_model.spec.errors import UserError

if TYPE_CHECKING:
    from snn_rpn.paper.subject import Subject


@click.command("paper", context_settings={"default_map": {"preset_name": "paper"}})
@click.argument("paths", metavar="[REC LABELS]...", type=Path, nargs=-1)
@click.option("-o", "--output", type=Path, required=True, metavar="DIR", help="Folder for the figures and tables.")
@ignore_above_option
@origin_option
@config_options
@recording_options
def command(
    paths: tuple[Path, ...],
    output: Path,
    ignore_above: int,
    origin_us: int | None,
    choice: ConfigChoice,
    reading: Reading,
) -> None:
    """The paper's Figures 1 to 5, and a number for each claim.

    They come from the recordings given, each followed by its labels, or else six generated scenes like its Table I.
    """
    if len(paths) % 2:
        raise UserError("give each recording with its labels: REC LABELS [REC LABELS]...")
    if not paths:
        reading.require_defaults(origin_us)
    require_folder(output)
    with needs_extra("paper"):
        from snn_rpn.paper.publish import FILES, claims_table, run_all, write_results

    subjects = _recordings(paths, ignore_above, origin_us, choice, reading) if paths else _scenes(ignore_above, choice)
    with own_files(output, FILES):
        everything = run_all(subjects)
        write_results(everything, output)
    click.echo(claims_table(everything))
    click.echo(f"Wrote Figures 1 to 5 and their tables to {output}", err=True)


def _scenes(ignore_above: int, choice: ConfigChoice) -> "list[Subject]":
    from tqdm import tqdm

    from snn_rpn.paper.subject import Subject
    from snn_rpn_model.scene import TABLE_I, generate

    config = choice.config()
    if config.view_parameters:
        raise UserError("flips, regions, masks and binning apply to a recording, but none is given")
    subjects = []
    for name, spec in tqdm(TABLE_I.items(), desc="Generating scenes", unit="scene"):
        scene = generate(replace(spec, width=config.width, height=config.height, frame_ms=config.frame_ms))
        subjects.append(Subject(name, scene.events, scene.labels, config, ignore_above=ignore_above))
    return subjects


def _recordings(
    paths: tuple[Path, ...], ignore_above: int, given_origin_us: int | None, choice: ConfigChoice, reading: Reading
) -> "list[Subject]":
    from snn_rpn.labels import during, read_labels
    from snn_rpn.paper.subject import Subject

    stems = [path.stem for path in paths[::2]]
    subjects = []
    for path, labels_path in zip(paths[::2], paths[1::2], strict=True):
        recording, config = choice.open(path, reading)
        origin_us = recording.origin_us(config.frame_us) if given_origin_us is None else given_origin_us
        events = recording.read()
        events = events[events["t"].searchsorted(origin_us) :]
        if not len(events):
            raise UserError(f"{path} has no events from the start of frame 1 on")
        labels = recording.view.place(read_labels(labels_path, config.frame_us, origin_us))
        labels = during(labels, events, config.frame_us, origin_us)
        if labels["ignore"].all():
            raise UserError(f"{labels_path} has no label in the frames of {path}; check --frame-ms and --origin-us")
        name = path.stem if stems.count(path.stem) == 1 else str(path)
        if name.startswith(tuple("=+-@_")):  # a formula to a spreadsheet, or a hidden curve to Matplotlib
            name = f"./{name}"
        subjects.append(Subject(name, events, labels, config, origin_us, recording.view.place_row(ignore_above)))
    return subjects
