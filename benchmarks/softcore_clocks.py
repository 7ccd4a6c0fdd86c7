"""Clocks that the soft-core's RTL takes for a frame: on the recordings given, or else on the hardest frames."""

from dataclasses import replace
from itertools import product

import click
import numpy as np

from snn_rpn import Config, open_recording, preset
from snn_rpn_model.network import Network
from snn_rpn_model.spec.formats import Proposals
from snn_rpn_sim.softcore.frames import COUNTS, EAGER, SHAPES, hard_frame
from snn_rpn_sim.softcore.processor import ProcessorClustering


def clocks(processor: ProcessorClustering, config: Config, proposals: Proposals) -> int:
    processor.restart(config)
    processor.feed(proposals)
    return processor.slowest_frame_clocks


def climb(processor: ProcessorClustering, config: Config, frame: Proposals, steps: int) -> Proposals:
    """Pastes in patches of other hard frames, and keeps those that slow the processor down."""
    rng, most = np.random.default_rng(0), clocks(processor, config, frame)
    for step in range(steps):
        donor = hard_frame(config, rng.choice(list(SHAPES)), rng.choice(list(COUNTS)), step)
        column, row, reach = rng.integers(config.x.neurons), rng.integers(config.y.neurons), rng.integers(2, 9)
        ours, theirs = (
            np.maximum(abs(cells["column"] - column), abs(cells["row"] - row)) <= reach for cells in (frame, donor)
        )
        trial = np.sort(np.concatenate([frame[~ours], donor[theirs]]), order=["row", "column"])
        if (taken := clocks(processor, config, trial)) > most:
            frame, most = trial, taken
    return frame


def hardest(config: Config, steps: int) -> None:
    plain, config = ProcessorClustering(config), replace(config, **EAGER)
    full = ProcessorClustering(config, full_tracks=True) if config.bins else plain
    frames = {f"{shape}, {counts}": hard_frame(config, shape, counts) for shape, counts in product(SHAPES, COUNTS)}
    ranked = sorted(frames, key=lambda name: -clocks(plain, config, frames[name]))
    frames["the first, searched on"] = climb(plain, config, frames[ranked[0]], steps)
    print(f"{'frame':24}{'no tracks':>12}{'full tracks':>13}")
    for name in [*ranked[:5], "all, gappy", "the first, searched on"]:
        print(f"{name:24}{clocks(plain, config, frames[name]):12,}{clocks(full, config, frames[name]):13,}")


def real(path: str, name: str) -> None:
    recording = open_recording(path)
    config, events = preset(name, width=recording.width, height=recording.height), recording.read()
    network = Network(config, int(events["t"][0]))
    proposals = np.concatenate([network.feed(events), network.flush()])
    print(f"{path}: the slowest frame takes {clocks(ProcessorClustering(config), config, proposals):,} clocks")


@click.command(help=__doc__)
@click.argument("recordings", nargs=-1)
@click.option("--preset", "name", default="default")
@click.option("--sensor", default="240x180", help="For the hardest frames.")
@click.option("--steps", default=300, help="Of the search from the hardest frame.")
def main(recordings: tuple[str, ...], name: str, sensor: str, steps: int) -> None:
    for recording in recordings:
        real(recording, name)
    if not recordings:
        width, height = map(int, sensor.split("x"))
        hardest(preset(name, width=width, height=height), steps)


if __name__ == "__main__":
    main()
