"""The RTL in simulation."""

import time
from itertools import product
from pathlib import Path

import click
import numpy as np

from snn_rpn import open_recording, preset
from snn_rpn_boards import catalogue
from snn_rpn_model.network import Network
from snn_rpn_sim.compiled import CompiledCore
from snn_rpn_sim.rates import STREAMS, events_per_clock, hard_stream

VARIANTS = list(product(("default", "paper"), (0, 0.5)))
main = click.Group(help=__doc__)


@main.command()
def rate() -> None:
    """Events per clock on the hardest streams."""
    for name, lateral_weight in VARIANTS:
        config = preset(name, lateral_weight=lateral_weight)
        rates = {s: events_per_clock(*hard_stream(config, s, 2 * config.frame_us)) for s in STREAMS}
        print(f"{name}, lateral {lateral_weight}:", ", ".join(f"{s} {r:.4f}" for s, r in rates.items()), flush=True)


@main.command()
def icebreaker() -> None:
    """Its one engine, on random pixels at its peak rate, which fire as often as their dead time lets them."""
    board = catalogue.load("icebreaker")
    config, clock_mhz = preset(**board.parameters), board.clock_mhz["host"]
    _, events = hard_stream(config, "random pixels", 3 * config.frame_us // 8)
    events["t"] *= 8
    print(f"{clock_mhz * events_per_clock(config, events, board.family.fabric):.2f} M events/s")


@main.command()
@click.argument("arguments", nargs=-1, required=True, metavar="REC:FRAME_MS...")
def agree(arguments: tuple[str, ...]) -> None:
    """RTL against model on whole recordings, and its speed."""
    for argument, (name, lateral_weight) in product(arguments, VARIANTS):
        path, _, frame_ms = argument.rpartition(":")
        recording = open_recording(path)
        size = {"width": recording.width, "height": recording.height}
        config = preset(name, **size, frame_ms=float(frame_ms), lateral_weight=lateral_weight)
        events, origin_us = recording.read(), recording.origin_us(config.frame_us)
        model, rtl = Network(config, origin_us), CompiledCore(config, origin_us)
        expected = np.concatenate([*map(model.feed, np.array_split(events, 1000)), model.flush()])
        start = time.process_time()
        same = np.array_equal(np.concatenate([rtl.feed(events), rtl.flush()]), expected)
        speed = rtl.stats["cycles"] / (time.process_time() - start) / 1e6
        print(
            f"{Path(path).stem}, {name}, lateral {lateral_weight}: {len(expected):,} proposals"
            f" {'equal' if same else 'DIFFER'}; {rtl.stats['cycles']:,} clocks at {speed:.2f} M/s",
            flush=True,
        )


if __name__ == "__main__":
    main()
