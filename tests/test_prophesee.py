"""EVT 2.1, the headers of older RAW files, and Metavision's clock."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

from recordings import dat_words, evt2_words, evt3_words, evt21_words, make_events, moving_square, shifted
from snn_rpn import UserError, open_recording
from snn_rpn.cli import main

CLEAN = moving_square()


def opened(tmp_path, header, body):
    (tmp_path / "a.raw").write_bytes("".join(f"% {line}\n" for line in header).encode() + body)
    return open_recording(tmp_path / "a.raw")


@pytest.mark.parametrize("order", ["little", "legacy"])
@pytest.mark.parametrize(
    "header",
    [
        ["format EVT21;height=180;endianness={order};width=240", "endianness {other}", "end"],
        ["evt 2.1", "endianness {order}", "geometry 240x180"],
        ["format EVT21;height=180;width=240", "system_ID 49"],
        ["format EVT21;height=180;width=240", "camera_integrator_name rp1-cfe"],
    ],
)
def test_the_order_of_evt21_is_stated_or_shows_in_the_words(tmp_path, header, order):
    header = [line.format(order=order, other="little" if order == "legacy" else "legacy") for line in header]
    recording = opened(tmp_path, header, evt21_words(CLEAN, order))
    assert_array_equal(recording.read(), CLEAN)
    assert not recording.warnings


@pytest.mark.parametrize("order", ["little", "legacy"])
def test_evt21_masks_start_at_any_column_and_other_words_are_skipped(tmp_path, order):
    def word(kind, low_time, x, y, mask):
        return kind << 60 | low_time << 54 | x << 43 | y << 32 | mask

    words = [word(1, 0, 0, 0, 0b111), 8 << 60 | 2**27 + 1 << 32, word(1, 5, 7, 9, 0x8000_0005)]
    words += [word(0xA, 6, 0, 1, 0), 0xE019_E019_E019_E019, word(0, 63, 208, 179, 0xFFFF_FFFF)]
    halves = np.array(words, "<u8").view("<u4").reshape(-1, 2)[:, :: 1 if order == "little" else -1]
    recording = opened(tmp_path, [f"format EVT21;width=240;height=180;endianness={order}"], halves.tobytes())
    expected = [(2**33 + 69, x, 9, 1) for x in (7, 9, 38)] + [(2**33 + 127, x, 179, 0) for x in range(208, 240)]
    assert recording.read().tolist() == expected
    assert recording.warnings[0].endswith("time or place: 3")


def test_evt21_gives_every_pixel_of_dense_rows(tmp_path):
    t, y, x = np.nonzero(np.random.default_rng(0).random((20, 30, 240)) < 0.6)
    events = make_events(t * 50, x, y)
    body = evt21_words(events)
    assert len(body) < len(events)
    assert_array_equal(opened(tmp_path, ["evt 2.1", "geometry 240x180"], body).read(), events)


@pytest.mark.parametrize(
    ("header", "words", "size"),
    [
        (["integrator_name Prophesee", "system_ID 21", "evt 2.0"], evt2_words, (640, 480)),
        (["plugin_name hal_plugin_gen41_evk3", "system_ID 28"], evt2_words, (640, 480)),
        (["system_ID 40"], evt3_words, (640, 480)),
        (["system_ID 39", "evt 3.0"], evt3_words, (1280, 720)),
        (["subsystem_ID 21", "system_ID 49"], evt3_words, (1280, 720)),
        (["system_ID 49", "geometry 320x200"], evt3_words, (320, 200)),
        (["system_ID 64", "evt 2.1"], evt21_words, (320, 320)),
    ],
)
def test_an_older_header_names_only_the_camera(tmp_path, header, words, size):
    recording = opened(tmp_path, header, words(CLEAN))
    assert_array_equal(recording.read(), CLEAN)
    assert (recording.width, recording.height, recording.warnings) == (*size, [])


def test_another_makers_system_id_is_not_trusted(tmp_path):
    with pytest.raises(UserError, match="names no encoding"):
        opened(tmp_path, ["integrator_name Acme", "system_ID 21"], evt3_words(CLEAN))


def test_a_dat_file_may_keep_the_header_of_its_raw(tmp_path):
    header = ["Data file containing CD events.", "Version 2", "evt 3.0", "system_ID 49", "geometry 240x180"]
    assert_array_equal(opened(tmp_path, header, b"\0\x08" + dat_words(CLEAN)).read(), CLEAN)


@pytest.mark.parametrize(
    ("version", "words", "start_us", "origin_us"),
    [
        ("2.0", evt2_words, 900_000_100, 900_000_064),
        ("2.1", evt21_words, 900_000_100, 900_000_064),
        ("3.0", evt3_words, 2000 * 4096 + 7, 1999 * 4096),
        ("3.0", evt3_words, 7, 0),
    ],
)
def test_metavisions_clock_starts_at_the_first_time_word(tmp_path, version, words, start_us, origin_us):
    events = shifted(CLEAN, start_us - CLEAN["t"][0])
    assert_array_equal(opened(tmp_path, [f"evt {version}", "geometry 240x180"], words(events)).read(), events)
    assert_array_equal(open_recording(tmp_path / "a.raw", metavision_clock=True).read(), shifted(events, -origin_us))


def test_labels_on_metavisions_clock_line_up_or_are_warned_of(tmp_path, caplog):
    opened(tmp_path, ["evt 2.0", "geometry 240x180"], evt2_words(shifted(CLEAN, 900_000_000)))
    rows = "".join(f"{t},{170 + 44 * t // 200_000},150,28,24,0,1\n" for t in range(10_000, 200_000, 20_000))
    (tmp_path / "labels.csv").write_text("t,x,y,w,h,class_id,track_id\n" + rows)

    def scores(*options):
        boxes = str(tmp_path / "boxes.csv")
        CliRunner().invoke(main, ["detect", str(tmp_path / "a.raw"), "--frame-ms", "20", "-o", boxes, *options])
        return CliRunner().invoke(main, ["evaluate", boxes, str(tmp_path / "labels.csv"), "--json"])

    assert "--metavision-clock" in scores().stderr + caplog.text
    assert json.loads(scores("--metavision-clock").stdout)[0]["f1"] > 0.8
