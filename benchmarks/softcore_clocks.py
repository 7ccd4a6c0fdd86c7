"""Clocks that the soft-core's RTL takes for a frame: for each of the hardest frames, and for any recordings given.

python benchmarks/softcore_clocks.py [--preset NAME] [--sensor WxH] [--seeds N] [REC.npz ...]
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


def hardest(config, seeds):
    plain, config = ProcessorClustering(config), replace(config, **EAGER)
    results = []
    for shape, counts, seed in product(SHAPES, COUNTS, range(seeds)):
        results.append((clocks(plain, config, hard_frame(config, shape, counts, seed)), shape, counts, seed))
    full = ProcessorClustering(config, full_tracks=True) if config.bins else plain
    print(f"{'shape':14}{'counts':8}seed{'no tracks':>12}{'full tracks':>13}")
    for alone, shape, counts, seed in sorted(results, reverse=True)[:10]:
        crowded = clocks(full, config, hard_frame(config, shape, counts, seed))
        print(f"{shape:14}{counts:8}{seed:4}{alone:12,}{crowded:13,}")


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
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    for recording in options.recordings:
        real(recording, options.preset)
    if not options.recordings:
        width, height = map(int, options.sensor.split("x"))
        hardest(preset(options.preset, width=width, height=height), options.seeds)
