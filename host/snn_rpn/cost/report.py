"""What a configuration costs, beside the paper. A report is a list of sections, each as JSON and as a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from snn_rpn.baselines.mean_shift import CLUSTER, MeanShift, MeanShiftSettings
from snn_rpn.cost.activity import measure_activity
from snn_rpn.support.extras import needs_extra
from snn_rpn.support.text_table import text_table
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.equations import (
    Activity,
    Terms,
    design_ops_per_event,
    equation3_ops_per_event,
    equation4_bits,
)
from snn_rpn_model.spec.formats import Events

PAPER_MEAN_SHIFT_OPS_PER_EVENT = 1200
PAPER_MEAN_SHIFT_BITS = 1_050_000
# The layer of equation (4) that each block of the core stands for.
LAYER_OF_BLOCK = {"proposals": "clustering", "records": "clustering"}


@dataclass(frozen=True)
class Section:
    values: dict[str, Any]
    rows: list[list[str]]


def as_json(sections: list[Section]) -> dict[str, Any]:
    return {key: value for section in sections for key, value in section.values.items()}


def as_text(sections: list[Section]) -> str:
    return "\n\n".join(text_table(section.rows) for section in sections)


def activity_section(config: Config, activity: Activity, measured: bool) -> Section:
    symbols = {
        "H": config.height,
        "L": config.width,
        "M": config.y.neurons,
        "N": config.x.neurons,
        "W": config.window,
        "b": config.stamp_bits,
    }
    rates = {"alpha": activity.alpha, "r": activity.r, "events_per_s": activity.events_per_s}
    source = "measured" if measured else "the paper's"
    rows = [
        ["Symbols", ""],
        ["sensor, H x L", f"{config.height} x {config.width}"],
        ["convolution layer, M x N", f"{config.y.neurons} x {config.x.neurons}"],
        ["window, W", str(config.window)],
        ["bits per variable, b", str(config.stamp_bits)],
        [f"refractory spikes per event, alpha ({source})", f"{activity.alpha:.3f}"],
        [f"proposals per frame, r ({source})", f"{activity.r:.1f}"],
        [f"events per second ({source})", f"{activity.events_per_s:,.0f}"],
    ]
    return Section(symbols | rates | {"measured": measured}, rows)


def memory_section(config: Config, activity: Activity, memories: dict[str, int]) -> Section:
    paper = equation4_bits(config, activity)
    ours: Terms = {}
    for path, bits in memories.items():
        block = path.partition(".")[0]
        layer = LAYER_OF_BLOCK.get(block, block)
        ours[layer] = ours.get(layer, 0) + bits
    values = {
        "equation4_bits": sum(paper.values()),
        "equation4_terms": paper,
        "memory_bits": sum(memories.values()),
        "memories": memories,
    }
    return Section(values, _side_by_side(["Memory, bits", "equation (4)"], paper, ours, ",.0f"))


def operations_section(config: Config, activity: Activity) -> Section:
    paper, ours = equation3_ops_per_event(config, activity), design_ops_per_event(config, activity)
    values = {
        "equation3_ops_per_event": round(sum(paper.values())),
        "equation3_terms": paper,
        "ops_per_event": round(sum(ours.values())),
        "ops_terms": ours,
    }
    return Section(values, _side_by_side(["Operations per event", "equation (3)"], paper, ours, ",.1f"))


def mean_shift_section(config: Config, memories: dict[str, int], ops_per_event: float | None) -> Section:
    """Our mean shift's memory is the core's refractory layer, which feeds it, and its table of clusters."""
    refractory_bits = sum(bits for path, bits in memories.items() if path.startswith("refractory."))
    bits = refractory_bits + round(MeanShiftSettings.for_sensor(config).slots) * CLUSTER.itemsize * 8
    ours_ops = "needs a recording" if ops_per_event is None else f"{ops_per_event:,.0f}"
    values = {
        "paper_ops_per_event": PAPER_MEAN_SHIFT_OPS_PER_EVENT,
        "paper_bits": PAPER_MEAN_SHIFT_BITS,
        "ops_per_event": ops_per_event,
        "bits": bits,
    }
    rows = [
        ["Mean shift", "the paper's, 240x180", "ours"],
        ["operations per event", f"{PAPER_MEAN_SHIFT_OPS_PER_EVENT:,}", ours_ops],
        ["memory, bits", f"{PAPER_MEAN_SHIFT_BITS:,}", f"{bits:,}"],
    ]
    return Section({"mean_shift": values}, rows)


def core_memories(config: Config) -> dict[str, int]:
    """The bits of each memory in the elaborated core."""
    with needs_extra("fpga"):
        from snn_rpn_hdl.core import Core
        from snn_rpn_hdl.memories import memory_bits

    return memory_bits(Core(config))


def measure(chunks: Iterable[Events], config: Config, origin_us: int) -> tuple[Activity, float]:
    """The network's activity and mean shift's operations per event, in one pass, since a pipe allows no second."""
    tracker = MeanShift(config, origin_us)

    def tracked(chunk: Events) -> Events:
        tracker.feed(chunk)
        return chunk

    activity = measure_activity(map(tracked, chunks), config, origin_us)
    stats = tracker.stats
    # It takes 8 operations to test a rectangle, and 15 to move and resize a cluster.
    tracking = 8 * (stats["capture_tests"] + stats["merge_tests"]) + 15 * stats["refractory_spikes"]
    design = design_ops_per_event(config, activity)
    return activity, design["refractory"] + design["waking pixels"] + design["stamp expiry"] + tracking / stats[
        "events"
    ]


def _side_by_side(heading: list[str], paper: Terms, ours: Terms, style: str) -> list[list[str]]:
    names = [name for name in paper | ours if paper.get(name) or ours.get(name)]
    totals = sum(paper.values()), sum(ours.values())
    return [
        [*heading, "this design"],
        *([name, *(format(side[name], style) if name in side else "-" for side in (paper, ours))] for name in names),
        ["total", *(f"{total:,.0f}" for total in totals)],
        ["share of the paper's", "", f"{totals[1] / totals[0]:.3f}"],
    ]
