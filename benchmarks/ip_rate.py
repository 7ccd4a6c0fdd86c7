"""The input rates of an export's own Verilog, simulated by Verilator, with a beat offered on every clock.

Usage: snn-rpn export --sensor 1280x720 --input evt21 -o ip
       python benchmarks/ip_rate.py ip [RECORDING...]
"""

import argparse
from pathlib import Path

import numpy as np

from snn_rpn import open_recording
from snn_rpn_model.encoders import make_encoder
from snn_rpn_model.spec.axi import InputPort
from snn_rpn_model.spec.config_file import load_config
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.spec.words import VECTOR_PIXELS
from snn_rpn_sim.exported import ExportedIp

CLOCKS_PER_US = 100
TIME_HIGH_US = 16  # as a camera repeats its time-high words
QUIET_US = 200_000
TIME_LOW_SHIFT, TIME_LOWS = 54, 64
PORT = InputPort("evt21")


def every_pixel(config):
    """Full, aligned vectors over the whole sensor in raster order, at time 0; and the number of events in each."""
    width, height = config.sensor_size
    events = np.zeros(width * height, EVENT)
    events["y"], events["x"] = np.divmod(np.arange(len(events)), width)
    vectors = make_encoder(PORT).encode(events)[1:]  # without the time-high word
    return vectors, np.bitwise_count(vectors % 2**VECTOR_PIXELS)


def stamped(vectors, t_us):
    return vectors | np.uint64(t_us % TIME_LOWS << TIME_LOW_SHIFT)


def time_high(t_us):
    return make_encoder(PORT).advance(t_us)


def check_nothing_lost(ip, events):
    """A rate means nothing unless the core took every event, at the time that it was given."""
    ip.flush()
    counts = {name: ip.read(name) for name in ("events", "overflowed", "untimed", "time_rejected", "time_restarts")}
    if counts.pop("events") != events % 2**32 or any(counts.values()):
        raise SystemExit(f"the IP was sent {events:,} events, but counts {ip.read('events'):,}, and {counts}")


def sustained(ip, config, seconds):
    """Each stretch of vectors is stamped with the time that the clock has reached, so ticks and frames fall due."""
    vectors, sizes = every_pixel(config)
    stretch = np.arange(TIME_HIGH_US * CLOCKS_PER_US)
    sent = events = 0
    while (t_us := ip.counts.clocks // CLOCKS_PER_US) < seconds * 1e6:
        ip.feed(time_high(t_us))
        places = (sent + stretch) % len(vectors)
        taken = ip.feed(stamped(vectors[places], t_us), (t_us // TIME_HIGH_US + 1) * len(stretch))
        sent, events = sent + taken, events + int(sizes[places[:taken]].sum())
    clocks, longest = ip.counts.clocks, ip.counts.longest_stall
    check_nothing_lost(ip, events)
    print(f"Full vectors: {events / clocks:.2f} events a clock over {clocks:,} clocks", end="")
    print(f", in {len(ip.packets())} frames; the longest stall is {longest:,} clocks")


def flash(ip, config):
    """One event starts the time. After a silence, every pixel has an event, and time-high words follow."""
    encoder, (vectors, sizes) = make_encoder(PORT, TIME_HIGH_US), every_pixel(config)
    ip.feed(encoder.encode(np.zeros(1, EVENT)))
    ip.feed(encoder.advance(QUIET_US))
    ip.idle(config.frame_us * CLOCKS_PER_US // 10)  # the silence's last frame goes out
    ip.counts.clocks = ip.counts.stalls = ip.counts.longest_stall = 0
    ip.feed(stamped(vectors, QUIET_US))
    ip.feed(encoder.advance(QUIET_US + config.tick_us))
    stalls = ip.counts.stalls
    check_nothing_lost(ip, 1 + int(sizes.sum()))
    print(f"A flash of {len(vectors):,} words holds up the input for {stalls:,} clocks", end="")
    print(f", or {stalls / CLOCKS_PER_US / 1000:.2f} ms")


def replay(ip, path):
    """As fast as the IP takes it."""
    encoder, words, events = make_encoder(PORT, TIME_HIGH_US), 0, 0
    for chunk in open_recording(path).chunks():
        words, events = words + ip.feed(encoder.encode(chunk)), events + len(chunk)
    clocks = ip.counts.clocks
    check_nothing_lost(ip, events)
    print(f"{path.name}: {words / clocks:.3f} words a clock; {events:,} events in {words:,} words, {clocks:,} clocks")


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("folder", type=Path, help="an export with --input evt21, in the little order and with no FIFO")
parser.add_argument("recordings", type=Path, nargs="*")
parser.add_argument("--seconds", type=float, default=0.2, help="of full vectors, at 100 MHz; 0 leaves them out")
arguments = parser.parse_args()
(verilog,) = arguments.folder.glob("rtl/*.v")
config = load_config(arguments.folder / "config.toml")

for path in arguments.recordings:
    with ExportedIp(verilog, config) as ip:
        replay(ip, path)
with ExportedIp(verilog, config) as ip:
    flash(ip, config)
if arguments.seconds:
    with ExportedIp(verilog, config) as ip:
        sustained(ip, config, arguments.seconds)
