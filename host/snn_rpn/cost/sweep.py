"""Many configurations side by side: their memory against equation (4), and the chips that would hold it."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

from snn_rpn.cost.chips import Need, needs
from snn_rpn.cost.report import Section, core_memories
from snn_rpn.output import whole_file
from snn_rpn.support.extras import needs_extra
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.equations import Activity, equation4_bits


@dataclass(frozen=True)
class Point:
    swept: dict[str, object]  # the value of each parameter that varies
    neurons: int
    equation4_bits: int
    memory_bits: int
    chips: dict[str, Need]  # by board


def measure(swept: dict[str, object], config: Config, clustering: str, chosen: Collection[str]) -> Point:
    paper_bits = round(sum(equation4_bits(config, Activity()).values()))
    bits = sum(core_memories(config).values())
    return Point(swept, config.neurons, paper_bits, bits, needs(config, clustering, chosen))


def sweep_section(points: list[Point]) -> Section:
    boards = [heading for name in points[0].chips for heading in (f"{name} blocks", "memory fits")]
    rows = [[*points[0].swept, "neurons", "equation (4), bits", "this design", "share", *boards]]
    for point in points:
        counts = (f"{count:,}" for count in (point.neurons, point.equation4_bits, point.memory_bits))
        chips = (text for need in point.chips.values() for text in (need.blocks_text(), need.fits_text()))
        share = f"{point.memory_bits / point.equation4_bits:.3f}"
        rows.append([*map(str, point.swept.values()), *counts, share, *chips])
    return Section({"sweep": [asdict(point) for point in points]}, rows)


def plot_sweep(points: list[Point], path: Path) -> None:
    """A row for each configuration; a panel for the bits, and one for each board with a line for each of its chips."""
    with needs_extra("paper"):
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter, LogLocator

    boards, rows = points[0].chips, range(len(points))
    figure = Figure(figsize=(5.5 + 2.8 * len(boards), 2 + 0.25 * len(points)), layout="constrained")
    figure.suptitle("Counted from the design's memories; nothing was built, and logic is not counted")
    memory, *panels = figure.subplots(1, 1 + len(boards), sharey=True, width_ratios=[1.5] + [1] * len(boards))
    paper_bits, bits = [point.equation4_bits for point in points], [point.memory_bits for point in points]
    memory.hlines(rows, bits, paper_bits, color="0.75")
    memory.plot(paper_bits, rows, "s", color="0.3", label="equation (4)")
    memory.plot(bits, rows, "o", label="this design")
    memory.set(title="Memory, bits", ylabel=", ".join(points[0].swept), ylim=(len(points) - 0.5, -0.5))
    memory.set_yticks(rows, [", ".join(map(str, point.swept.values())) for point in points])
    for axes, (name, first) in zip(panels, boards.items(), strict=True):
        for number, kind in enumerate(first.blocks):
            colour, label = f"C{number}", kind.removesuffix("_blocks").upper()
            axes.plot([point.chips[name].blocks[kind] for point in points], rows, "o", color=colour, label=label)
            for device, totals in first.available.items():
                axes.axvline(totals[kind], color=colour, linestyle="--", linewidth=1)
                axes.text(totals[kind], 1.01, device, transform=axes.get_xaxis_transform(), ha="center", fontsize=8)
        axes.set_title(f"{name}, blocks", pad=16)
    for axes in (memory, *panels):
        axes.set_xscale("log")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        axes.grid(axis="y", color="0.93")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.legend(fontsize=8, ncols=2, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=2.5, frameon=False)
    with whole_file(path) as draft:
        figure.savefig(draft, dpi=130)
