"""Seeded streams for the IP whose clock goes wrong in every way, in any input format."""

from random import Random

from snn_rpn_model.spec.axi import Evt2Type, InputPort
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.scenarios import Word
from snn_rpn_sim.vectors import Inputs, encode

HOUR_US = 3600 * 10**6


def time_bits(port: InputPort, data: int | None) -> range:
    """Those of a witness's bits that tell the time. Other words have none."""
    stamp = port.words.stamp
    lowest = 32 if port.format == "evt21" and not port.swap_halves else 0
    if data is None or (stamp.low_bits and data >> lowest + stamp.high_bits & 0xF != Evt2Type.TIME_HIGH):
        return range(0)
    return range(lowest, lowest + stamp.high_bits)


def flip_time_bit(port: InputPort, data: int | None, random: Random) -> int | None:
    bits = time_bits(port, data)
    return data ^ 1 << random.choice(bits) if bits and data is not None else data


def erratic_clock(config: Config, port: InputPort, random: Random, episodes: int) -> Inputs:
    """Short runs of events, between jumps of every size that the guard tells apart, and right at their limits."""
    stamp, frame_us = port.words.stamp, config.frame_us
    step_us, circle_us = 2**stamp.low_bits, 2**stamp.bits
    t, words = random.choice([0, circle_us - 2 * frame_us, random.randrange(circle_us)]) + 2**40, []
    for _ in range(episodes):
        pace_us = random.choice([1, step_us, frame_us // 9, frame_us // 3, 3 * frame_us])
        for _ in range(random.choice([1, 1, 2, 3, 6])):
            t += random.randint(0, pace_us)
            x, y = random.randrange(config.width), random.randrange(config.height)
            kind = random.choices([Kind.EVENT, Kind.TIME, Kind.FLUSH], [20, 4, 1])[0]
            columns = sorted(random.sample(range(x, x + 40), random.choice([1, 1, 9]) if port.lanes > 1 else 1))
            words += [Word(t, column, y, kind) for column in (columns if kind == Kind.EVENT else [x])]
        edge_us = random.choice([frame_us, frame_us, 2**20, 2**stamp.wrap_bits]) + random.randint(-2, 1) * step_us
        jump_us = random.choice([edge_us, edge_us, 5 * frame_us, random.randrange(min(circle_us, HOUR_US))])
        if random.random() < 0.3:  # a late packet, or one from the future
            jump_us *= random.choice([-1, -1, 1])
            words += [Word(t + jump_us + n * pace_us, n, 0) for n in range(random.randint(1, 4))]
        else:
            t += jump_us * random.choice([-1, 0, 1, 1])
    inputs = encode(words, port, period_us=2**62)
    return [flip_time_bit(port, data, random) if random.random() < 0.05 else data for data in inputs]
