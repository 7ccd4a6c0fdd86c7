"""Clocks that the soft-core's RTL takes for a frame: for each of the hardest frames, and for any recordings given.

python benchmarks/softcore_clocks.py [--preset NAME] [--sensor WxH] [--steps N] [REC ...]
"""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np

from snn_rpn import preset
from snn_rpn.recording import open_recording
from snn_rpn_model.network import Network
from snn_rpn_sim.softcore.frames import COUNTS, EAGER, SHAPES, hard_frame
from snn_rpn_sim.softcore.processor import ProcessorClustering


def clocks(processor, config, proposals):
    processor.restart(config)
    processor.feed(proposals)
    return processor.slowest_frame_clocks


def climb(processor, config, frame, steps):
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


def hardest(config, steps):
    plain, config = ProcessorClustering(config), replace(config, **EAGER)
    full = ProcessorClustering(config, full_tracks=True) if config.bins else plain
    frames = {f"{shape}, {counts}": hard_frame(config, shape, counts) for shape, counts in product(SHAPES, COUNTS)}
    ranked = sorted(frames, key=lambda name: -clocks(plain, config, frames[name]))
    frames["the first, searched on"] = climb(plain, config, frames[ranked[0]], steps)
    print(f"{'frame':24}{'no tracks':>12}{'full tracks':>13}")
    for name in [*ranked[:5], "all, gappy", "the first, searched on"]:
        print(f"{name:24}{clocks(plain, config, frames[name]):12,}{clocks(full, config, frames[name]):13,}")


def real(path, name):
    recording = open_recording(path)
    config, events = preset(name, width=recording.width, height=recording.height), recording.read()
    network = Network(config, int(events["t"][0]))
    proposals = np.concatenate([network.feed(events), network.flush()])
    print(f"{path}: the slowest frame takes {clocks(ProcessorClustering(config), config, proposals):,} clocks")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--sensor", default="240x180")
    parser.add_argument("--steps", type=int, default=300)
    options = parser.parse_args()
    for recording in options.recordings:
        real(recording, options.preset)
    if not options.recordings:
        width, height = map(int, options.sensor.split("x"))
        hardest(preset(options.preset, width=width, height=height), options.steps)
