"""`snn-rpn tune`."""

from dataclasses import asdict
from pathlib import Path

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import config_options
from snn_rpn.cli.options.recording import origin_option, recording_options
from snn_rpn.cli.options.scoring import ignore_above_option, overlaps_option
from snn_rpn.output import keep_apart, require_suffix, whole_file
from snn_rpn.recordings.reading import Reading
from snn_rpn.support.overlaps import MERITS
from snn_rpn.support.text_table import text_table
from snn_rpn_model.spec.config_file import to_toml

CHANCE = 0.01  # a loss this small on the held-out frames is a few boxes


@click.command("tune")
@click.argument("path", metavar="REC", type=Path)
@click.argument("labels_path", metavar="LABELS", type=Path)
@click.option("-o", "--output", type=Path, required=True, metavar="FILE.toml", help="For --config.")
@click.option("--registers-only", is_flag=True, help="Keep the build parameters, so that a board needs no rebuild.")
@click.option(
    "--maximise",
    type=click.Choice(MERITS, case_sensitive=False),
    default="f1",
    show_default=True,
    help="hota needs labels with ids.",
)
@overlaps_option
@ignore_above_option
@origin_option
@config_options
@recording_options
def command(
    path: Path,
    labels_path: Path,
    output: Path,
    registers_only: bool,
    maximise: str,
    overlaps: tuple[float, ...],
    ignore_above: int,
    origin_us: int | None,
    choice: ConfigChoice,
    reading: Reading,
) -> None:
    """A configuration for a labelled scene.

    The search starts from the chosen configuration, and maximises the mean F1 over the IoU overlaps, or HOTA, on two
    thirds of the labelled frames. If the result scores clearly lower than the start on the other third, the start is
    written.
    """
    from tqdm import tqdm

    from snn_rpn.labels import read_labels
    from snn_rpn.tuning import STAGES, Clip, labelled_part, tune

    keep_apart([output], [path, labels_path])  # the output may replace the --config file that it starts from
    require_suffix(output, ".toml")
    with whole_file(output) as draft:
        recording, start = choice.open(path, reading)
        if origin_us is None:
            origin_us = recording.origin_us(start.frame_us)
        view = recording.view
        labels = view.place(read_labels(labels_path, start.frame_us, origin_us))
        events, labels = labelled_part(recording.chunks(), labels, start.frame_us, origin_us)
        clip = Clip(events, labels, origin_us, view.place_row(ignore_above), overlaps, maximise)
        with tqdm(total=sum(stage.trials for stage in STAGES), unit=" trials", leave=False, disable=None) as bar:
            tuned = tune(clip, start, registers_only, STAGES, bar.update)

        boxes = {"start": clip.boxes(start), "tuned": clip.boxes(tuned)}
        with_hota = maximise == "hota"
        figures = {
            f"{frames}, {name}": clip.f1(boxes[name], held_out)
            + ([clip.hota(boxes[name], held_out)] if with_hota else [])
            for frames, held_out in (("fitted", False), ("held out", True))
            for name in boxes
        }
        carries_over = clip.merit(boxes["tuned"], held_out=True) >= clip.merit(boxes["start"], held_out=True) - CHANCE
        draft.write_text(to_toml(recording.fit(tuned if carries_over else start)), encoding="utf-8")

    rows = [[name, *(f"{value:.3f}" for value in values)] for name, values in figures.items()]
    click.echo(text_table([["F1 at IoU", *map(str, overlaps), *["HOTA"] * with_hota], *rows]))
    if not carries_over:
        click.echo(f"The fit did not carry over to the held-out frames, so {output} holds the start.", err=True)
    elif changed := [name for name, value in asdict(tuned).items() if value != getattr(start, name)]:
        rebuild = "; a board needs a rebuild" if tuned.build_parameters != start.build_parameters else ""
        click.echo(f"Changed {', '.join(changed)}{rebuild}.", err=True)
