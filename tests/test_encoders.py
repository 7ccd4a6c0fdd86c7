"""The encoders' words, read back by the host's readers."""

import numpy as np
import pytest

from snn_rpn.recordings.readers.evt import EvtDecoder
from snn_rpn_model.encoders import make_encoder
from snn_rpn_model.spec.axi import InputPort
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT


def runs_of_neighbours():
    """Across a wrap of EVT 3.0's counter, and a silence of a minute."""
    random = np.random.default_rng(0)
    times = np.sort(random.integers(16_000_000, 17_000_000, 300)) + np.repeat([0, 60_000_000], 150)
    places = random.integers(0, (1000, 700, 2), (300, 3))
    offsets = (np.unique(random.integers(0, 70, random.integers(1, 30))) for _ in times)
    runs = zip(times, places, offsets, strict=True)
    return np.array([(t, x + offset, y, p) for t, (x, y, p), run in runs for offset in run], EVENT)


@pytest.mark.parametrize(
    ("version", "port", "options"),
    [
        ("2.0", InputPort("evt2"), {}),
        ("2.1", InputPort("evt21"), {"period_us": 16}),
        ("2.1", InputPort("evt21", swap_halves=True), {"aligned": False}),
        ("3.0", InputPort("evt3"), {}),
        ("3.0", InputPort("evt3"), {"period_us": 1024}),
    ],
)
def test_the_readers_give_back_the_events_in_their_order(version, port, options):
    events, encoder = runs_of_neighbours(), make_encoder(port, **options)
    chunks = [encoder.encode(chunk) for chunk in np.split(events, [0, 1000])]
    words = np.concatenate([*chunks, encoder.advance(78_000_000)])
    assert words.itemsize * 8 == port.words.bits
    assert np.array_equal(EvtDecoder(version, port.swap_halves)(words.view(np.uint8))[0], events)


@pytest.mark.parametrize(("aligned", "vectors"), [(True, [(32, 0xFFFFFF00), (64, 0xFF)]), (False, [(40, 0xFFFFFFFF)])])
def test_neighbours_share_a_word(aligned, vectors):
    events = np.array([(70, x, 3, 1) for x in range(40, 72)], EVENT)
    words = [(1 << 28 | 6 << 22 | x << 11 | 3) << 32 | mask for x, mask in vectors]
    assert make_encoder(InputPort("evt21"), aligned=aligned).encode(events).tolist() == [(8 << 28 | 1) << 32, *words]


def test_time_high_words_keep_a_cameras_pace_and_thin_out_in_a_long_silence():
    encoder = make_encoder(InputPort("evt2"), period_us=16)
    encoder.encode(np.array([(0, 1, 1, 0)], EVENT))
    assert (encoder.advance(130) % 2**28).tolist() == [0, 0, 0, 1, 1, 1, 1, 2]
    highs = encoder.advance(3600 * 10**6) % 2**28
    assert len(highs) < 70_000 and highs[-1] * 64 == 3600 * 10**6 and highs[-1] - highs[-2] <= 1


@pytest.mark.parametrize("parameters", [{"format": "evt4"}, {"swap_halves": True}, {"fifo_depth": 100}])
def test_a_port_that_cannot_be_built_is_refused(parameters):
    with pytest.raises(UserError):
        InputPort(**parameters)
