"""Runs the experiments on every recording, and writes the figures and tables."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from tqdm import tqdm

from snn_rpn.evaluation import Row, write_rows
from snn_rpn.output import whole_file
from snn_rpn.paper import figures
from snn_rpn.paper.claims import claims
from snn_rpn.paper.experiments import Results, count_steps, run_experiments
from snn_rpn.paper.subject import Subject
from snn_rpn.support.text_table import text_table

FIGURES = [f"figure{number}" for number in range(1, 6)]
FILES = [*(f"{name}.png" for name in FIGURES), *(f"{name}.csv" for name in (*FIGURES, "tuned", "claims"))]


def run_all(subjects: list[Subject]) -> list[Results]:
    """On all cores: the compiled layers release the interpreter's lock."""
    stopped = Event()

    def step_done() -> None:
        if stopped.is_set():
            raise InterruptedError
        progress.update()

    with tqdm(total=sum(map(count_steps, subjects)), desc="Experiments", unit="step") as progress:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            try:
                return list(pool.map(lambda subject: run_experiments(subject, step_done), subjects))
            finally:
                stopped.set()  # so that Ctrl-C does not wait for all the rest


def write_results(everything: list[Results], folder: Path) -> None:
    drawings = (figures.figure1, figures.figure2, figures.figure3, figures.figure4, figures.figure5)
    for draw in drawings:
        with whole_file(folder / f"{draw.__name__}.png") as draft:
            draw(everything).savefig(draft)
    tables: dict[str, list[Row]] = {}
    for results in everything:
        for name, rows in _tables(results).items():
            tables.setdefault(name, []).extend({"recording": results.name} | row for row in rows)
    for name, rows in tables.items():
        write_rows(folder / f"{name}.csv", rows)


def claims_table(everything: list[Results]) -> str:
    columns = [claims(results) for results in everything]
    names = dict.fromkeys(name for column in columns for name in column)  # windows may differ with the sensor
    rows = [[name, *(_cell(column[name]) if name in column else "" for column in columns)] for name in names]
    return text_table([["", *(results.name for results in everything)], *rows])


def _tables(results: Results) -> dict[str, list[Row]]:
    shot = results.snapshot
    rectangles = [(kind, each) for kind, array in (("box", shot.boxes), ("label", shot.labels)) for each in array]
    return {
        "figure1": [{"kind": kind} | {key: each[key] for key in ("frame", *"xywh")} for kind, each in rectangles],
        "figure2": results.thresholds,
        "figure3": results.windows,
        "figure4": results.lateral,
        "figure5": results.contest,
        "tuned": [
            {"method": method, "parameter": parameter, "value": value}
            for method, settings in results.tuned.items()
            for parameter, value in settings.items()
        ],
        "claims": [{"claim": claim, "value": value} for claim, value in claims(results).items()],
    }


def _cell(value: float | None) -> str:
    if value is None:
        return "never"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
