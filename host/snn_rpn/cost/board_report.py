"""What the core takes on each board, beside equation (4)."""

import json
from pathlib import Path
from typing import Any

from snn_rpn.cost.report import Section
from snn_rpn.output import whole_file
from snn_rpn.support.extras import needs_extra
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.config_file import read_parameters
from snn_rpn_model.spec.equations import Activity, equation4_bits
from snn_rpn_model.spec.errors import UserError

Build = dict[str, Any]
CELLS = {
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "ram_blocks": "RAM blocks",
    "spram_blocks": "SPRAM blocks",
    "dsps": "DSPs",
}


def read_build(folder: Path) -> Build:
    """What `snn-rpn build` left in `folder`, with equation (4) for the configuration that it built."""
    try:
        build = json.loads((folder / "report.json").read_text())
        config = Config(**read_parameters(folder / "config.toml"))
        build["equation4_bits"] = sum(equation4_bits(config, Activity()).values())
        boards_section([build])  # fails on a report that lacks a figure
    except (FileNotFoundError, json.JSONDecodeError, KeyError, TypeError):
        raise UserError(f"{folder} holds no finished build; make one with snn-rpn build BOARD -o {folder}") from None
    return build


def boards_section(builds: list[Build]) -> Section:
    def cells(build: Build, kind: str) -> str:
        used, total = build["cells"].get(kind), build["available"].get(kind)
        return "-" if used is None else f"{used:,}" + (f" / {total:,}" if total else "")

    def rate(build: Build) -> str:
        return f"{build['events_per_second'] / 1e6:.4g}" + ("" if build["fmax_mhz"] else " if timing is met")

    rows = [
        ["Boards, links included", *(build["device"] for build in builds)],
        *([name, *(build[name] for build in builds)] for name in ("sensor", "clustering", "tools")),
        *([name, *(cells(build, kind) for build in builds)] for kind, name in CELLS.items()),
        ["clock, MHz", *(f"{build['clock_mhz']:g}" for build in builds)],
        ["Fmax, MHz", *(str(build["fmax_mhz"] or "not timed") for build in builds)],
        ["M events per second", *map(rate, builds)],
        ["the core's memories, bits", *(f"{build['memory_bits']:,}" for build in builds)],
        ["equation (4), bits", *(f"{build['equation4_bits']:,}" for build in builds)],
    ]
    return Section({"boards": builds}, rows)


def plot_builds(builds: list[Build], path: Path) -> None:
    with needs_extra("paper"):
        from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 1.8 + 0.8 * len(builds)), layout="constrained")
    figure.suptitle("Synthesised, not run on a board")
    memory, chip, rate = figure.subplots(1, 3, sharey=True)
    shares = {
        name: [100 * build["cells"].get(kind, 0) / build["available"].get(kind, float("inf")) for build in builds]
        for kind, name in CELLS.items()
    }
    bits = {"equation (4)": "equation4_bits", "this design": "memory_bits"}
    rates = {
        name: [build["events_per_second"] / 1e6 * (bool(build["fmax_mhz"]) == timed) for build in builds]
        for name, timed in (("timing met", True), ("not timed", False))
    }
    for axes, title, series in (
        (memory, "Memory, Mbit", {name: [build[key] / 1e6 for build in builds] for name, key in bits.items()}),
        (chip, "Share of the chip, %", shares),
        (rate, "M events per second", rates),
    ):
        for number, (name, values) in enumerate(series.items()):
            places = [row + 0.8 * ((number + 0.5) / len(series) - 0.5) for row in range(len(builds))]
            bars = axes.barh(places, values, 0.8 / len(series), label=name)
            axes.bar_label(bars, [f"{value:.3g}" if value else "" for value in values], padding=2, fontsize=7)
        axes.set(title=title, xmargin=0.12)
        axes.legend(fontsize=8, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.12), frameon=False)
    memory.set_yticks(range(len(builds)), [f"{b['device']}\n{b['sensor']}, {b['clustering']}" for b in builds])
    memory.invert_yaxis()
    with whole_file(path) as draft:
        figure.savefig(draft, dpi=130)
