"""`snn-rpn detect`."""

import json
import os
import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import config_options
from snn_rpn.cli.options.recording import origin_option, recording_options
from snn_rpn.output import keep_apart, require_suffix, text_file
from snn_rpn.recordings.reading import Reading
from snn_rpn_model.spec.errors import UserError

if TYPE_CHECKING:
    from snn_rpn.backends import BackendFactory
    from snn_rpn.cli.detection_job import DetectionJob, Stats

FORMATS = ("csv", "mot", "jsonl")


@click.command("detect")
@click.argument("paths", metavar="REC...", type=Path, nargs=-1)
@click.option("-o", "--output", default="-", metavar="PATH", help="A file, or a folder.  [default: standard output]")
@click.option("--format", "box_format", type=click.Choice(FORMATS), help="[default: by the suffix, or csv]")
@click.option("--stats", "stats_path", type=Path, metavar="FILE.json", help="Counts of events, spikes and rejections.")
@origin_option
@click.option("--method", type=click.Choice(["snn", "mean-shift", "median"]), default="snn", show_default=True)
@click.option("--backend", type=click.Choice(["model", "rtl", "board"]), default="model", show_default=True)
@click.option("--port", metavar="DEV", help="The board's serial port, or virtual.")
@click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Recordings at a time.  [default: all cores]")
@config_options
@recording_options
def command(
    paths: tuple[Path, ...],
    output: str,
    box_format: str | None,
    stats_path: Path | None,
    origin_us: int | None,
    method: str,
    backend: str,
    port: str | None,
    jobs: int | None,
    choice: ConfigChoice,
    reading: Reading,
) -> None:
    """Boxes for recordings.

    REC is a file in any supported format, a folder of them, or - for standard input. With several, -o names a folder.
    With none, --backend board listens to the board's own sensor until Ctrl-C.
    A board supplies the build parameters that are not given.
    """
    if (backend == "board") != (port is not None):
        raise UserError("--backend board and --port DEV go together")
    if method != "snn" and backend != "model":
        raise UserError(f"--method {method} runs in software only; leave out --backend {backend}")
    if not paths and not port:
        raise UserError("give a recording, or - for standard input")
    if not paths:
        reading.require_defaults(origin_us)
    from snn_rpn.cli.box_outputs import box_output, check_typed_name, format_of, make_room, names_a_folder, names_in
    from snn_rpn.cli.detection_job import DetectionJob
    from snn_rpn.recordings.finding import recordings_in

    if port:
        from snn_rpn.cli.board_job import as_built, listen

        choice = as_built(choice, port)
    job = DetectionJob(choice, reading, _backend(method, backend, port), origin_us)
    recordings, target = recordings_in(paths), Path(output)
    is_to_folder = names_a_folder(output, paths) or len(recordings) > 1
    box_format = box_format or ("csv" if is_to_folder else format_of(target))
    targets = names_in(target, recordings, box_format) if is_to_folder else [target]
    keep_apart([*targets, stats_path], [*recordings, choice.path])
    require_suffix(stats_path, ".json")
    if is_to_folder:
        make_room(targets)
    else:
        check_typed_name(target, box_format)
    loss = None
    with text_file(stats_path) if stats_path else nullcontext() as stats_file:
        if len(recordings) > 1:
            at_a_time = (jobs or os.cpu_count() or 1) if backend == "model" else 1
            stats: dict = _run_all(job, dict(zip(recordings, targets, strict=True)), box_format, at_a_time)
        else:
            with box_output(targets[0], box_format) as write:
                if port and not paths:
                    stats, loss = listen(port, choice.config(), write)
                else:
                    stats = job.run(recordings[0], write)
        if stats_file:
            print(json.dumps(stats, indent=2), file=stats_file)
    if loss:
        raise UserError(f"{loss}; the boxes up to then are written")
    if len(recordings) > 1 and (failed := len(recordings) - len(stats)):
        raise UserError(f"{failed} of {len(recordings)} recordings failed; any others' boxes are written")


def _backend(method: str, backend: str, port: str | None) -> "str | BackendFactory":
    if port:
        from snn_rpn.board import board_backend

        return board_backend(port)
    if method != "snn":
        from snn_rpn.baselines import BASELINES

        return BASELINES[method]
    return backend


def _run_all(job: "DetectionJob", targets: dict[Path, Path], box_format: str, jobs: int) -> "dict[str, Stats]":
    """Only this thread writes, so that an interrupt leaves no draft behind."""
    from tqdm import tqdm

    from snn_rpn.cli.box_outputs import box_output

    stats = {}
    with closing(job.run_all(list(targets), jobs)) as outcomes:
        for path, outcome in tqdm(outcomes, total=len(targets), unit=" files", disable=None):
            if isinstance(outcome, str):
                tqdm.write(f"Error: {outcome}", sys.stderr)
                continue
            boxes, stats[path] = outcome
            with box_output(targets[path], box_format) as write:
                write(boxes)
    return {str(path): stats[path] for path in targets if path in stats}
