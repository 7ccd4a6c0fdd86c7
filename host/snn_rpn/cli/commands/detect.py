"""`snn-rpn detect`."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import config_options
from snn_rpn.cli.options.recording import origin_option, recording_options
from snn_rpn.output import keep_apart, whole_file
from snn_rpn.recordings.reading import Reading
from snn_rpn_model.spec.errors import UserError

if TYPE_CHECKING:
    from snn_rpn.backends import BackendFactory
    from snn_rpn.cli.detection_job import DetectionJob, Stats
    from snn_rpn_model.spec.formats import Boxes

SUFFIXES = {"csv": ".csv", "mot": ".txt", "jsonl": ".jsonl"}


@click.command("detect")
@click.argument("paths", metavar="REC...", type=Path, nargs=-1)
@click.option("-o", "--output", default="-", metavar="PATH", help="A file, or a folder.  [default: standard output]")
@click.option("--format", "box_format", type=click.Choice(list(SUFFIXES)), help="[default: by the suffix, or csv]")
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

    REC is a file in any supported format, or - for standard input. With several, -o names a folder.
    With none, --backend board listens to the board's own sensor until Ctrl-C.
    """
    if (backend == "board") != (port is not None):
        raise UserError("--backend board and --port DEV go together")
    if method != "snn" and backend != "model":
        raise UserError(f"--method {method} runs in software only; leave out --backend {backend}")
    if not paths and not port:
        raise UserError("give a recording, or - for standard input")
    if not paths:
        reading.require_defaults(origin_us)
    from snn_rpn.cli.detection_job import DetectionJob, listen

    job = DetectionJob(choice, reading, _backend(method, backend, port), origin_us)
    targets = _targets(paths, output, box_format or "csv")
    keep_apart([*targets, stats_path], [*paths, choice.path])
    with whole_file(stats_path) if stats_path else nullcontext() as stats_draft:
        if len(paths) > 1:
            at_a_time = (jobs or os.cpu_count() or 1) if backend == "model" else 1
            stats: dict = _run_all(job, dict(zip(paths, targets, strict=True)), box_format, at_a_time)
        else:
            with _box_output(targets[0], box_format) as write:
                stats = listen(port, choice.config(), write) if port and not paths else job.run(paths[0], write)
        if stats_draft:
            stats_draft.write_text(json.dumps(stats, indent=2) + "\n")
    if len(paths) > 1 and len(stats) < len(paths):
        raise UserError(f"{len(paths) - len(stats)} of {len(paths)} recordings failed; any others' boxes are written")


def _backend(method: str, backend: str, port: str | None) -> "str | BackendFactory":
    if port:
        from snn_rpn.board import board_backend

        return board_backend(port)
    if method != "snn":
        from snn_rpn.baselines import BASELINES

        return BASELINES[method]
    return backend


def _targets(paths: tuple[Path, ...], output: str, box_format: str) -> list[Path | None]:
    """None stands for standard output."""
    folder = Path(output)
    if not paths or (len(paths) == 1 and not folder.is_dir() and not output.endswith("/")):
        return [None if output == "-" else Path(output)]
    if output == "-" or (folder.suffix in SUFFIXES.values() and not folder.is_dir()) or folder.is_file():
        raise UserError("several recordings need a folder for their boxes: give -o FOLDER")
    targets: list[Path | None] = [folder / (path.stem + SUFFIXES[box_format]) for path in paths]
    keep_apart(targets, paths)
    folder.mkdir(parents=True, exist_ok=True)
    return targets


@contextmanager
def _box_output(path: Path | None, box_format: str | None) -> "Iterator[Callable[[Boxes], None]]":
    from snn_rpn.boxes_file import BoxWriter

    if path is None:
        yield BoxWriter(sys.stdout, box_format or "csv").write
        return
    by_suffix = next((name for name, suffix in SUFFIXES.items() if suffix == path.suffix.lower()), "csv")
    with whole_file(path) as draft, draft.open("w", newline="") as file:
        yield BoxWriter(file, box_format or by_suffix).write


def _run_all(
    job: "DetectionJob", targets: dict[Path, Path | None], box_format: str | None, jobs: int
) -> "dict[str, Stats]":
    """Only this thread writes, so that an interrupt leaves no draft behind."""
    from tqdm import tqdm

    stats = {}
    with closing(job.run_all(list(targets), jobs)) as outcomes:
        for path, outcome in tqdm(outcomes, total=len(targets), unit=" files", disable=None):
            if isinstance(outcome, str):
                tqdm.write(f"Error: {outcome}", sys.stderr)
                continue
            boxes, stats[path] = outcome
            with _box_output(targets[path], box_format) as write:
                write(boxes)
    return {str(path): stats[path] for path in targets if path in stats}
