"""What a time fault costs, on the plain model of the IP's input. The `intake` bench holds the RTL equal to it."""

from random import Random

import numpy as np
import pytest

from snn_rpn.recordings.readers.evt import EvtDecoder
from snn_rpn_model.plain.decoders import Decoder
from snn_rpn_model.plain.intake import Intake
from snn_rpn_model.spec.axi import INPUT_FORMATS, Evt3Type, InputPort
from snn_rpn_model.spec.words import MAX_STEP_US, Kind
from snn_rpn_sim.scenarios import Word
from snn_rpn_sim.time_faults import HOUR_US, time_bits
from snn_rpn_sim.vectors import encode

START_US = 0x5A_5A5A  # so that flips both set and clear bits
# A format, the period of its time-high words, and a frame period that keeps the stream short.
CAMERAS = [
    ("events", None, 33_333),
    ("evt2", 64, 2_003),
    ("evt2", 16, 2_003),
    ("evt21", 64, 2_003),
    ("evt21", 16, 2_003),
    ("evt3", 4096, 33_333),
    ("evt3", 1024, 33_333),
]
cameras = pytest.mark.parametrize(("name", "period_us", "frame_us"), CAMERAS)


def steady(frame_us, start_us=START_US, frames=4):
    return [Word(start_us + n * frame_us // 30, n, n) for n in range(30 * frames)]


def through(port, frame_us, inputs):
    """Each event's time as the core takes it, which never runs backwards, and the counters."""
    intake = Intake(port, frame_us)
    words = [word for data in [*inputs, None] for word in intake.feed(data) if word.kind != Kind.FLUSH]
    words = words[[word.kind for word in words].index(Kind.EVENT) :]
    times = np.maximum.accumulate([word.t for word in words])
    assert np.diff(times).max() < 2 * MAX_STEP_US
    return times[[word.kind == Kind.EVENT for word in words]], intake.counts


def frames_harmed(times, clean, frame_us):
    """Those that lose or gain an event, by their start."""
    found, wanted = times // frame_us, clean // frame_us
    return {*found[found != wanted].tolist(), *wanted[found != wanted].tolist()}


@cameras
def test_a_flipped_bit_in_a_time_word_costs_at_most_two_frames(name, period_us, frame_us):
    port, words = InputPort(name), steady(frame_us)
    inputs, clean = encode(words, port, period_us), np.array([word.t for word in words])
    assert np.array_equal(through(port, frame_us, inputs)[0], clean)
    highs = [place for place, data in enumerate(inputs) if time_bits(port, data)]
    lows = [place for place, data in enumerate(inputs) if name == "evt3" and data >> 12 == Evt3Type.TIME_LOW]
    rejected = 0
    for place in [*highs[:3], *Random(0).sample(highs[3:], 6), highs[-1], *lows[::12]]:
        for bit in time_bits(port, inputs[place]) or range(12):
            times, counts = through(port, frame_us, [*inputs[:place], inputs[place] ^ 1 << bit, *inputs[place + 1 :]])
            assert len(frames_harmed(times, clean, frame_us)) <= 2, (place, bit)
            assert not counts["time_restarts"]
            rejected += counts["time_rejected"]
    assert rejected


@cameras
@pytest.mark.parametrize("restart_us", [0, START_US - 200_000])
def test_a_restart_costs_at_most_two_frames(name, period_us, frame_us, restart_us):
    """Time goes on from the last witness before the restart, so what follows is shifted by less than two steps."""
    port, words = InputPort(name), steady(frame_us)
    clean = np.array([word.t for word in words])
    for cut in range(30, 60, 3):
        after = [word._replace(t=word.t - words[cut].t + restart_us) for word in words[cut:]]
        times, counts = through(port, frame_us, encode(words[:cut], port, period_us) + encode(after, port, period_us))
        shift_us = times[-1] - clean[-1]
        assert abs(shift_us) <= 2 * 2**port.words.stamp.low_bits + frame_us / 30 + 1
        shifted = np.maximum.accumulate(clean + shift_us * (np.arange(len(clean)) >= cut))
        assert len(frames_harmed(times, shifted, frame_us)) <= 2
        assert (counts["time_restarts"], counts["time_rejected"]) == (1, 0)


@pytest.mark.parametrize(
    ("name", "period_us"),
    [("events", None), ("evt2", 2**62), ("evt21", 2**62), ("evt21", MAX_STEP_US), ("evt3", 2**18)],
)
def test_an_hours_silence_is_still_a_silence(name, period_us):
    """Even with no time word in it, where the format's stamps can span it."""
    port, words = InputPort(name), steady(33_333) + steady(33_333, START_US + HOUR_US)
    times, counts = through(port, 33_333, encode(words, port, period_us))
    assert times.tolist() == [word.t for word in words]
    assert counts["time_gaps"] and not counts["time_restarts"] and not counts["time_rejected"]


@pytest.mark.parametrize("name", INPUT_FORMATS)
def test_a_sparse_stream_keeps_its_times(name):
    port, random = InputPort(name), Random(0)
    times = np.cumsum([random.randrange(10 ** random.randint(1, 7)) for _ in range(3000)])
    assert np.array_equal(through(port, 33_333, encode([Word(t) for t in times.tolist()], port))[0], times)


def test_a_late_packet_counts_as_now():
    port, words = InputPort(), steady(33_333)
    words[50:55] = [word._replace(t=word.t - 300_000) for word in words[50:55]]
    times, counts = through(port, 33_333, encode(words, port))
    assert np.array_equal(times, np.maximum.accumulate([word.t for word in words]))
    assert (counts["time_rejected"], counts["time_restarts"]) == (1, 0)


@pytest.mark.parametrize(("version", "name"), [("2.0", "evt2"), ("2.1", "evt21"), ("3.0", "evt3")])
@pytest.mark.parametrize("seed", range(5))
def test_the_ip_decodes_any_words_as_the_reader_does(version, name, seed):
    port = InputPort(name)
    data = np.random.default_rng(seed).integers(256, size=8000, dtype=np.uint8)
    decoder, read = Decoder(port), EvtDecoder(version)(data)[0]
    words = [word for beat in data.view(f"<u{port.words.bits // 8}").tolist() for word in decoder.feed(beat)]
    read["t"] %= 2**port.words.stamp.bits
    events = [(word.t, x, word.y) for word in words if word.kind == Kind.EVENT for x in word.columns]
    assert events and events == read[["t", "x", "y"]].tolist()
