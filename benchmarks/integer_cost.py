"""F1 at IoU 0.5 of the golden model and of the exact floating-point reference, for docs/paper.md."""

from pathlib import Path

import click
from accuracy import recorded

from snn_rpn.paper.experiments import reference_backend
from snn_rpn.support.text_table import text_table


@click.command(help=__doc__)
@click.option("--clip", "clips", type=(Path, Path, float, int), multiple=True, metavar="REC LABELS FRAME_MS IGNORE_ROW")
@click.option("--threshold", "thresholds", type=float, multiple=True, help="Also try `paper` at this threshold.")
def main(clips: list[tuple[Path, Path, float, int]], thresholds: list[float]) -> None:
    # The reference has no background, and exact dead times.
    as_the_reference = {"deviations": 0, "pixel_bits": 8, "threshold": 5.2, "dead_time_ms": 40}
    trials = [
        ("default", as_the_reference),
        ("paper", {}),
        *(("paper", {"threshold": threshold}) for threshold in thresholds),
    ]
    rows = [["", "golden model", "reference", "difference"]]
    for clip in clips:
        subject = recorded(*clip)
        for name, changes in trials:
            backends = ("model", reference_backend(exact=True))
            golden, exact = (subject.f1(subject.boxes(name, backend, **changes))[1] for backend in backends)
            trial = ", ".join([clip[0].stem, name, *map(str, changes.values())])
            rows.append([trial, f"{golden:.3f}", f"{exact:.3f}", f"{golden - exact:+.3f}"])
    click.echo(text_table(rows))


if __name__ == "__main__":
    main()
