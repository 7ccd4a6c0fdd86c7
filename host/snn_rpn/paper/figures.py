"""Figures 1 to 5 of the paper, with a panel for each recording."""

from collections.abc import Iterator

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from snn_rpn.evaluation import METRICS, Row
from snn_rpn.paper.claims import METRIC_NAMES, PAPER_PRECISION, values, where
from snn_rpn.paper.experiments import Results
from snn_rpn.paper.subject import PAPER_OVERLAP

PANEL_INCHES = 3.0
LEAST_BOXES = 10  # a point from fewer says nothing about precision


def figure1(everything: list[Results]) -> Figure:
    figure, panels = _grid("Figure 1: a frame's events, and its refractory spikes with the boxes", everything, 2)
    for results, (before, after) in panels:
        shot = results.snapshot
        size = (shot.config.height, shot.config.width)
        layers = {
            "events": (before, shot.events["y"], shot.events["x"]),
            "spikes": (after, shot.spikes.y, shot.spikes.x),
        }
        for noun, (axes, y, x) in layers.items():
            counts, _, _ = np.histogram2d(y, x, [np.arange(side + 1) - 0.5 for side in size])
            axes.imshow(counts > 0, cmap="gray_r", vmin=0, vmax=1, extent=(0, size[1], size[0], 0))
            axes.set(xticks=[], yticks=[], xlabel=f"frame {shot.frame}: {len(x):,} {noun}")
        for rectangles, colour, name in ((shot.labels, "tab:green", "label"), (shot.boxes, "tab:red", "box")):
            for x, y, w, h in rectangles[list("xywh")].tolist():
                after.add_patch(Rectangle((x, y), w, h, fill=False, color=colour, label=name))
    return _with_legend(figure)


def figure2(everything: list[Results]) -> Figure:
    figure = Figure((2 * PANEL_INCHES, 2 * PANEL_INCHES), layout="constrained")
    figure.suptitle(f"Figure 2: over the threshold, at IoU {PAPER_OVERLAP}")
    axes = figure.subplots()
    for results in everything:
        _precision_against_recall(axes, results.thresholds, results.name)
    return _with_legend(figure)


def figure3(everything: list[Results]) -> Figure:
    figure, panels = _grid("Figure 3: window size", everything, 1)
    for results, (axes,) in panels:
        _against_overlap(axes, results.windows, "iou")
    return _with_legend(figure)


def figure4(everything: list[Results]) -> Figure:
    figure, panels = _grid("Figure 4: lateral excitation", everything, len(METRICS))
    for results, pair in panels:
        for axes, metric in zip(pair, METRICS, strict=True):
            _against_overlap(axes, results.lateral, metric)
    return _with_legend(figure)


def figure5(everything: list[Results]) -> Figure:
    figure, panels = _grid("Figure 5: against mean shift, over the threshold", everything, len(METRICS))
    for results, pair in panels:
        for axes, metric in zip(pair, METRICS, strict=True):
            axes.axhline(PAPER_PRECISION, color="grey", linewidth=0.5)
            for method in values(results.contest, "method"):
                _precision_against_recall(axes, where(results.contest, method=method, metric=metric), method)
            axes.set_xlabel(f"recall at {METRIC_NAMES[metric]} {PAPER_OVERLAP}")
    return _with_legend(figure)


def _grid(title: str, everything: list[Results], rows: int) -> tuple[Figure, Iterator[tuple[Results, np.ndarray]]]:
    """A column of panels for each recording."""
    figure = Figure((PANEL_INCHES * max(len(everything), 2.5), PANEL_INCHES * rows + 1), layout="constrained")
    figure.suptitle(title)
    columns = figure.subplots(rows, len(everything), squeeze=False).T
    for results, column in zip(everything, columns, strict=True):
        column[0].set_title(_plain(results.name))
    return figure, zip(everything, columns, strict=True)


def _precision_against_recall(axes: Axes, rows: list[Row], name: str) -> None:
    rows = [row for row in rows if row["proposed"] >= LEAST_BOXES]
    axes.plot([row["recall"] for row in rows], [row["precision"] for row in rows], ".-", label=_plain(name))
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel="recall", ylabel="precision")


def _against_overlap(axes: Axes, rows: list[Row], metric: str) -> None:
    for number, variant in enumerate(values(rows, "variant")):
        curve = where(rows, variant=variant, metric=metric)
        overlaps = [row["overlap"] for row in curve]
        for share, line in (("precision", "-"), ("recall", "--")):
            axes.plot(overlaps, [row[share] for row in curve], f"C{number}{line}", label=f"{variant}: {share}")
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel=METRIC_NAMES[metric])


def _with_legend(figure: Figure) -> Figure:
    handles: dict[str, Artist] = {}
    for axes in figure.axes:
        handles |= {name: handle for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=3 if len(figure.axes) > 2 else 2)
    return figure


def _plain(name: str) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics."""
    return name.replace("$", r"\$")
