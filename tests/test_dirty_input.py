"""Each row of "Dirty input" in docs/formats.md, through every format that can hold it and through the Python API."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from recordings import FRAME_MS, SIZE, WRITERS, all_but, make_events, moving_square, shifted, write
from snn_rpn import Detector, UserError, detect, open_recording, preset
from snn_rpn.events.sanitiser import Sanitiser
from snn_rpn_model.scene import TABLE_I, SceneSpec, generate
from snn_rpn_model.spec.formats import EVENT

CONFIG = preset(width=SIZE[0], height=SIZE[1], frame_ms=FRAME_MS)
CLEAN = moving_square()
HOUR_US = 3600 * 10**6
EPOCH_US = 1_700_000_000 * 10**6
CAN_GO_BACK = [*all_but("dvs.es"), "api"]


@pytest.fixture
def run(tmp_path):
    """Gives the boxes and the counts."""

    def run(name, events):
        if name == "api":
            with Detector(CONFIG) as detector:
                return np.concatenate([detector.feed(events), detector.flush()]), detector.stats
        recording = open_recording(write(tmp_path, name, events), sensor=SIZE)
        return detect(recording.read(), CONFIG), recording.counts

    return run


def assert_same_boxes(boxes, events):
    """Apart from the clock."""
    expected = detect(events, CONFIG)
    assert len(expected) >= 5
    assert_array_equal(boxes[["frame", *"xywh"]], expected[["frame", *"xywh"]])


@pytest.mark.parametrize("name", ["dv.aedat4", "etram.h5", "clip.npz", "array.npy", "table.csv", "api"])
def test_epoch_times_give_the_same_boxes(run, name):
    boxes, _ = run(name, shifted(CLEAN, EPOCH_US))
    assert_same_boxes(boxes, CLEAN)
    assert_array_equal(boxes["t_us"], detect(CLEAN, CONFIG)["t_us"] + EPOCH_US)


def table_with_times(path, times, header=""):
    rows = (f"{t} {x} {y} {2 * p - 1}\n" for t, (_, x, y, p) in zip(times, CLEAN.tolist(), strict=True))
    path.write_text(header + "".join(rows))
    return path


@pytest.mark.parametrize(
    ("offset_us", "spell", "header"),
    [
        (0, lambda t: f"{t / 1e6:.9f}", ""),
        (EPOCH_US, lambda t: f"{t / 1e6:.6f}", ""),
        (EPOCH_US, lambda t: t * 1000 + 999, "ts x y p\n"),
        (0, lambda t: f"{t}.0", ""),
        (0, lambda t: t * 1000, "t_ns x y p\n"),
        (0, lambda t: t / 1000, "Time (ms) x y p\n"),
        (0, lambda t: t * 1000, "timestamps_ns x y p\n"),
        (0, lambda t: t, "times x y p\n"),
        (0, lambda t: t, "t[micro-s] x y p\n"),
        (EPOCH_US, lambda t: f"{t / 1000:.3f}", ""),
    ],
)
def test_a_unit_that_is_stated_or_safe_to_guess(tmp_path, offset_us, spell, header):
    events = shifted(CLEAN, offset_us)
    path = table_with_times(tmp_path / "events.txt", map(spell, events["t"].tolist()), header)
    assert_array_equal(open_recording(path).read(), events)


@pytest.mark.parametrize(
    ("unit", "times"), [("ns", CLEAN["t"] * 1000), ("ms", CLEAN["t"] / 1000), ("ms", CLEAN["t"] // 1000)]
)
def test_a_unit_that_is_not_safe_to_guess_is_asked_for(tmp_path, unit, times):
    path = table_with_times(tmp_path / "events.txt", times)
    with pytest.raises(UserError, match="--time-unit"):
        open_recording(path).read()
    assert np.abs(open_recording(path, time_unit=unit).read()["t"] - CLEAN["t"]).max() < 1000


def test_whole_epoch_milliseconds_are_asked_about(tmp_path):
    np.savez(tmp_path / "a.npz", t=(CLEAN["t"][:100] + EPOCH_US) // 1000, x=CLEAN["x"][:100], y=CLEAN["y"][:100])
    with pytest.raises(UserError, match="epoch time in ms"):
        open_recording(tmp_path / "a.npz").read()


def test_fine_nanoseconds_from_a_busy_sensor_are_asked_about(tmp_path):
    events = generate(SceneSpec(width=1280, height=720, duration_s=0.3, objects_per_minute=600)).events
    assert len(events) / np.ptp(events["t"]) > 1
    fine = np.sort(events["t"] * 1000 + np.random.default_rng(0).integers(0, 1000, len(events)))
    np.savez(tmp_path / "a.npz", t=fine, x=events["x"], y=events["y"])
    with pytest.raises(UserError, match="slow motion; give --time-unit"):
        open_recording(tmp_path / "a.npz").read()


@pytest.mark.parametrize("rate_per_us", [5, 100])
@pytest.mark.parametrize("by_float", [False, True])
def test_nanoseconds_of_a_microsecond_clock_are_asked_about_at_any_rate(tmp_path, rate_per_us, by_float):
    """Noise, which has no objects to be seen in slow motion."""
    rng, count = np.random.default_rng(0), 300_000
    t_us = np.arange(count) // rate_per_us
    t_ns = ((t_us / 1e6 + 1.7e9 - 1.7e9) * 1e9).astype(int) if by_float else t_us * 1000 + 123
    pixels = {"x": rng.integers(0, 1280, count), "y": rng.integers(0, 720, count)}
    np.savez(tmp_path / "ns.npz", t=t_ns, **pixels)
    with pytest.raises(UserError, match="unit of time is unclear"):
        open_recording(tmp_path / "ns.npz").read()
    np.savez(tmp_path / "us.npz", t=t_us, **pixels)
    assert_array_equal(open_recording(tmp_path / "us.npz").read()["t"], t_us)


@pytest.mark.parametrize("step_us", [1000, 100_000])
def test_microseconds_of_a_coarse_clock_are_not_asked_about(tmp_path, step_us):
    events = moving_square(300_000, 4 * 10**6)
    events["t"] -= events["t"] % step_us
    assert_array_equal(open_recording(write(tmp_path, "clip.npz", events)).read(), events)


@pytest.mark.parametrize(("objects_per_minute", "noise_hz"), [(0, 0.1), (2, 0.1), (10, 0)])
def test_a_quiet_scene_in_microseconds_is_not_asked_about(tmp_path, objects_per_minute, noise_hz):
    quiet = replace(TABLE_I["150m-night"], objects_per_minute=objects_per_minute, noise_hz=noise_hz, hot_pixels=0)
    events = generate(quiet).events
    events["x"][0] = 2000  # which must not make the noise look crowded into a corner
    assert_array_equal(open_recording(write(tmp_path, "clip.npz", events)).read(), events[1:])


@pytest.mark.parametrize("unit", [None, "s"])
def test_epoch_times_in_float32_are_refused(tmp_path, unit):
    np.savez(tmp_path / "a.npz", t=((CLEAN["t"] + EPOCH_US) / 1e6).astype("f4"), x=CLEAN["x"], y=CLEAN["y"])
    with pytest.raises(UserError, match="lost their last digits in float32"):
        open_recording(tmp_path / "a.npz", time_unit=unit).read()


def test_epoch_times_that_a_spreadsheet_rounded_are_refused(tmp_path):
    path = table_with_times(tmp_path / "events.txt", (f"{t + EPOCH_US + 10**13:.5E}" for t in CLEAN["t"]))
    with pytest.raises(UserError, match="lost their last digits"):
        open_recording(path).read()


@pytest.mark.parametrize("name", CAN_GO_BACK)
@pytest.mark.parametrize(("start", "length"), [(0, 300), (3000, 15), (1000, 2000)])
def test_swapped_packets_arrive_now(run, name, start, length):
    events = CLEAN.copy()
    events[start : start + 2 * length] = np.roll(events[start : start + 2 * length], length)
    boxes, counts = run(name, events)
    now = np.maximum.accumulate(events["t"])
    assert (counts["late"], counts["dropped"]) == ((events["t"] < now).sum(), 0)
    assert counts["wraps"] == counts["restarts"] == 0
    assert_same_boxes(boxes, make_events(now, events["x"], events["y"]))


@pytest.mark.parametrize("name", CAN_GO_BACK)
@pytest.mark.parametrize("place", [0, 1, 3000, 5999, 6000])
@pytest.mark.parametrize("is_future", [False, True])
def test_one_stray_stamp_is_dropped(run, name, place, is_future):
    near, far = (2_000_000, 14_000_000) if name == "evt3.raw" else (20_000_000, 2_000_000_000)
    events = shifted(CLEAN, near if is_future else far)
    boxes, counts = run(name, np.insert(events, place, (far if is_future else near, 5, 5, 1)))
    assert (counts["stray"], counts["dropped"], counts["late"], counts["restarts"]) == (1, 1, 0, 0)
    assert_array_equal(boxes, detect(events, CONFIG))


@pytest.mark.parametrize("stamp", [2**63 - 1, -(2**63), 2**32 + 100_000, -1_000_000, 350_000])
def test_a_stray_stamp_of_any_size(run, stamp):
    boxes, counts = run("api", np.insert(CLEAN, 3000, (stamp, 5, 5, 1)))
    assert counts["stray"] == 1
    assert_same_boxes(boxes, CLEAN)


@pytest.mark.parametrize("name", ["davis.aedat", "api"])
@pytest.mark.parametrize(("count", "stale_us"), [(3, 30_000_000), (20, 30_000_000), (900, 500_000)])
def test_a_stale_burst_at_the_start_is_dropped(run, name, count, stale_us):
    stale = make_events(stale_us + 5 * np.arange(count), np.arange(count) * 7 % 200, 5)
    boxes, counts = run(name, np.concatenate([stale, CLEAN]))
    assert (counts["stray"], counts["restarts"], counts["late"]) == (count, 0, 0)
    assert_array_equal(boxes, detect(CLEAN, CONFIG))


def test_a_wrap_just_after_the_start_is_not_a_stale_burst(run):
    _, counts = run("atis.dat", shifted(CLEAN, 2**32 - 2000))
    assert (counts["stray"], counts["wraps"]) == (0, 1)


@pytest.mark.parametrize("name", ["table.csv", "api"])
@pytest.mark.parametrize("batch_us", [2000, 8000])
def test_a_simulators_batches_in_the_order_of_pixels_are_read(run, name, batch_us):
    events = CLEAN[np.lexsort((CLEAN["x"], CLEAN["y"], CLEAN["t"] // batch_us))]
    boxes, counts = run(name, events)
    assert counts["late"] > 0.75 * len(events) and not counts["dropped"]
    assert_array_equal(np.unique(boxes["frame"]), np.unique(detect(CLEAN, CONFIG)["frame"]))


def test_batches_long_enough_to_change_the_boxes_are_refused(run):
    with pytest.raises(UserError, match="sort them by time"):
        run("api", CLEAN[np.lexsort((CLEAN["x"], CLEAN["y"], CLEAN["t"] // 20_000))])


def test_the_events_of_one_corrupt_time_word_are_dropped(run):
    events = CLEAN.copy()
    corrupt = events["t"] >> 12 == 20
    events["t"][corrupt] += 1 << 23
    boxes, counts = run("evt3.raw", events)
    assert counts["stray"] == corrupt.sum() > 100
    assert_same_boxes(boxes, CLEAN[~corrupt])


@pytest.mark.parametrize(
    ("name", "wrap_at_us", "counter"),
    [
        ("atis.dat", 2**32, None),
        ("davis.aedat", 2**31, None),
        ("evt2.raw", 2**34, None),
        ("evt3.raw", 2**24, None),
        *((name, 2**32, np.uint32) for name in ("etram.h5", "clip.npz", "table.csv", "dv.aedat4", "api")),
        *((name, 2**31, np.int32) for name in ("etram.h5", "array.npy", "table.csv", "api")),
    ],
)
@pytest.mark.parametrize("kind", ["plain", "in a gap", "with a late event"])
def test_time_goes_on_across_a_wrap(run, name, wrap_at_us, counter, kind):
    events = shifted(CLEAN, wrap_at_us - 100_000)
    after = np.searchsorted(events["t"], wrap_at_us)
    if kind == "in a gap":
        events["t"][after:] += 2_000_000
    if kind == "with a late event":
        events["t"][after + 10] = wrap_at_us - 1
    stored = events.copy()
    stored["t"] = events["t"].astype(counter or np.int64)
    boxes, counts = run(name, stored)
    assert counts["dropped"] == counts["restarts"] == 0
    assert_array_equal(boxes, detect(events, CONFIG))


def test_evt3_counts_wraps_that_pass_with_no_event(tmp_path):
    path = write(tmp_path, "evt3.raw", CLEAN)
    body = path.read_bytes().partition(b"% end\n")[2]
    idle = (0x8000 | np.arange(CLEAN["t"][-1] >> 12, 3 << 12) & 0xFFF).astype("<u2").tobytes()
    path.write_bytes(path.read_bytes() + idle + body)
    assert_array_equal(open_recording(path).read(), np.concatenate([CLEAN, shifted(CLEAN, 3 << 24)]))


@pytest.mark.parametrize("name", CAN_GO_BACK)
@pytest.mark.parametrize(
    ("first", "second"),
    [(CLEAN, CLEAN), (CLEAN[:1500], CLEAN[:1500]), (CLEAN, CLEAN[7:]), (shifted(CLEAN, 9_000_000), CLEAN)],
    ids=["loop", "short loop", "restart", "restart of a long run"],
)
def test_a_restart_carries_on_with_a_warning(run, caplog, name, first, second):
    boxes, counts = run(name, np.concatenate([first, second]))
    assert (counts["restarts"], counts["dropped"], counts["late"]) == (1, 0, 0)
    assert "restarts" in caplog.text
    continued = np.concatenate([first, shifted(second, first["t"][-1] - second["t"][0])])
    assert_array_equal(boxes, detect(continued, CONFIG))


@pytest.mark.parametrize("name", [*all_but("evt3.raw", "atis.dat", "davis.aedat", "dvs.es"), "api"])
def test_a_gap_of_hours_only_moves_the_frame_numbers(run, name):
    boxes, counts = run(name, np.concatenate([CLEAN, shifted(CLEAN, 3 * HOUR_US)]))
    once = detect(CLEAN, CONFIG)
    assert counts["dropped"] == 0
    assert_array_equal(boxes["frame"], [*once["frame"], *once["frame"] + 3 * HOUR_US // CONFIG.frame_us])


def test_a_sparse_stream_keeps_every_event(run):
    _, counts = run("api", make_events(np.arange(50) * 60 * 10**6, 5, 5))
    assert counts["dropped"] == 0


@pytest.mark.parametrize("name", [*WRITERS, "api"])
def test_a_few_coordinates_outside_are_dropped(run, name):
    events = CLEAN.copy()
    events["x"][100:103], events["y"][200:202] = 256 + 30, 256 + 100
    boxes, counts = run(name, events)
    assert (counts["events"], counts["outside"], counts["dropped"]) == (len(CLEAN), 5, 5)
    assert_same_boxes(boxes, np.delete(CLEAN, [100, 101, 102, 200, 201]))


@pytest.mark.parametrize("x", [-1, 65536 + 5, 2**32 + 5, np.nan, np.inf])
def test_a_coordinate_never_wraps_onto_the_sensor(run, x):
    events = CLEAN.astype([("t", "u4"), ("x", type(x)), ("y", "u1"), ("p", "?")])
    events["x"][100] = x
    assert run("api", events)[1]["outside"] == 1


@pytest.mark.parametrize("name", all_but("davis.aedat"))
def test_many_outside_name_the_cause(tmp_path, name):
    swapped = write(tmp_path, name, make_events(CLEAN["t"], CLEAN["y"], CLEAN["x"]))
    with pytest.raises(UserError, match="swapped"):
        open_recording(swapped, sensor=SIZE).read()
    with pytest.raises(UserError, match="128x128 sensor; its size looks wrong"):
        open_recording(write(tmp_path, name, CLEAN), sensor=(128, 128)).read()


def test_many_outside_stop_a_stream_that_never_ends():
    with pytest.raises(UserError, match="10,000 of the first 10,000"):
        Detector(CONFIG).feed(make_events(np.arange(30_000), 500, 5))


@pytest.mark.parametrize("name", all_but("dv.aedat4", "dvs.es", "nus.bin"))
def test_no_size_comes_from_the_option_or_else_the_data(tmp_path, name):
    events = CLEAN.copy()
    events["x"][0] = events["y"][0] = 0  # the far corner, where a format mirrors
    if name == "davis.aedat":
        events["x"][:50] = events["y"][:50] = 0  # too many to be corrupt
    path = write(tmp_path, name, events, size=None)
    told, untold = open_recording(path, sensor=(320, 240)), open_recording(path)
    assert (told.width, told.height, told.warnings) == (320, 240, [])
    assert (untold.width, untold.height) == SIZE
    assert f"suggest {untold.width}x{untold.height}" in untold.warnings[0]


def test_a_small_far_object_is_inside_the_measured_sensor(tmp_path):
    events = moving_square(30_000)
    events["x"][5000:5030] = 600
    assert_array_equal(open_recording(write(tmp_path, "array.npy", events)).read(), events)


@pytest.mark.parametrize("name", all_but("etram.h5"))
def test_a_file_cut_short_gives_what_survives(tmp_path, name):
    path = write(tmp_path, name, CLEAN)
    data = path.read_bytes()
    whole = len(data) // 2
    path.write_bytes(data[: data.index(b"\n", whole) + 4 if name == "table.csv" else whole // 40 * 40 + 2])
    recording = open_recording(path, sensor=SIZE)
    events = recording.read()
    assert 2400 <= len(events) < 3300
    assert_array_equal(events, CLEAN[: len(events)])
    assert "cut short" in recording.warnings[0]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_cut_anywhere_gives_what_survives(tmp_path, save):
    path, whole = tmp_path / "a.npz", CLEAN[3000:]  # without the far mark, which a guessed size would leave out
    save(path, width=300, events=whole, height=200)
    data, counts = path.read_bytes(), []
    for cut in [*range(2000, len(data) - 600, 2000), *range(len(data) - 600, len(data), 7)]:
        path.write_bytes(data[:cut])
        recording = open_recording(path)
        counts.append(len(events := recording.read()))
        assert_array_equal(events, whole[: len(events)])
        assert "cut short" in recording.warnings[0]
    assert counts == sorted(counts) and 0 < counts[0] < counts[1] < counts[-1] == len(whole)
    assert (recording.width, recording.height) == (300, 200)


def test_an_archive_that_lost_a_whole_column_is_refused(tmp_path):
    path, columns = tmp_path / "a.npz", {name: CLEAN[name] for name in "txy"}
    for arrays, message in (
        (columns, "no column for x, y"),
        ({"events": np.array([*columns.values()]).T}, "by column"),
    ):
        np.savez(path, **arrays)
        path.write_bytes(path.read_bytes()[:30_000])
        with pytest.raises(UserError, match=message):
            open_recording(path).read()


def test_hdf5_cut_short_is_refused(tmp_path):
    path = write(tmp_path, "etram.h5", CLEAN)
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(UserError, match="cut short"):
        open_recording(path)


@pytest.mark.parametrize(
    ("name", "word_type", "extras"),
    [
        ("evt2.raw", "<u4", [0xA000_0101, 0xE000_0014, 0xF123_4567]),
        ("evt3.raw", "<u2", [0xA101, 0xE014, 0xF123, 0x7005]),
        ("davis.aedat", ">u8", [0x8123_4567 << 32, 0x8000_0C00 << 32, 1 << 42]),
    ],
)
def test_trigger_frame_and_imu_words_are_skipped(tmp_path, name, word_type, extras):
    header = write(tmp_path, name, CLEAN[:0]).read_bytes()
    path = write(tmp_path, name, CLEAN)
    words = np.frombuffer(path.read_bytes()[len(header) :], word_type)
    path.write_bytes(header + np.insert(words, 500, np.array(extras, word_type)).tobytes())
    recording = open_recording(path)
    assert_array_equal(recording.read(), CLEAN)
    assert not recording.warnings


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("count", [0, 1, 500])
def test_no_events_or_less_than_a_frame_is_valid(tmp_path, name, count):
    recording = open_recording(write(tmp_path, name, CLEAN[:count]), sensor=SIZE)
    events = recording.read()
    assert_array_equal(events, CLEAN[:count])
    assert set(detect(events, CONFIG)["frame"]) == ({1} if count == 500 else set())


@pytest.mark.parametrize("name", ["evt3.raw", "clip.npz", "api"])
def test_hot_pixels_and_noise_give_no_boxes(run, name):
    rng = np.random.default_rng(1)
    count = SIZE[0] * SIZE[1]  # 1 Hz a pixel
    noise = make_events(rng.integers(0, 10**6, count), *(rng.integers(0, side, count) for side in SIZE))
    hot = [make_events(np.arange(0, 10**6, 111), x, y) for x, y in ((50, 50), (51, 50), (200, 99))]
    boxes, counts = run(name, np.sort(np.concatenate([noise, *hot]), order="t"))
    assert (len(boxes), counts["dropped"]) == (0, 0)


@pytest.mark.parametrize(
    ("name", "suffix"), [("davis.aedat", ".aedat4"), ("dv.aedat4", ".aedat"), ("evt3.raw", ".dat")]
)
def test_a_misnamed_file_is_read_by_its_magic(tmp_path, name, suffix):
    path = write(tmp_path, name, CLEAN)
    assert_array_equal(open_recording(path.rename(path.with_suffix(suffix))).read(), CLEAN)


STEPS = st.sampled_from([0, 1, 3000, -500, 150_000, -150_000, 2**24, -(2**24), 2**32, -(2**32), HOUR_US, 2**58])


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.tuples(STEPS, st.integers(1, 8)), min_size=1, max_size=20), st.integers(1, 12))
def test_any_stream_comes_out_ordered_and_accounted_for_whatever_the_chunks(runs, chunk):
    steps = [step for jump, length in runs for step in (jump, *[3000] * (length - 1))]
    events = make_events(np.cumsum(steps), np.arange(len(steps)) * 7 % 250, 5)
    whole, pieces = Sanitiser(*SIZE), Sanitiser(*SIZE)
    sane = np.concatenate(list(whole.clean([events])), dtype=EVENT)
    assert_array_equal(np.concatenate(list(pieces.clean(np.split(events, range(0, len(events), chunk))))), sane)
    assert whole.counts == pieces.counts
    assert (np.diff(sane["t"]) >= 0).all()
    assert len(sane) + whole.counts["dropped"] == len(events)


@pytest.mark.parametrize("name", ["table.csv", "clip.npz", "api"])
@pytest.mark.parametrize("order", ["reversed", "shuffled"])
def test_unsorted_events_are_refused(run, name, order):
    noisy = generate(SceneSpec(width=SIZE[0], height=SIZE[1], duration_s=2, noise_hz=2)).events
    orders = {
        "reversed": np.arange(len(noisy))[::-1],
        "shuffled": np.random.default_rng(0).permutation(len(noisy)),
    }
    with pytest.raises(UserError, match="sort them by time"):
        run(name, noisy[orders[order]])


@pytest.mark.parametrize("name", ["table.csv", "clip.npz", "api"])
@pytest.mark.parametrize(("fields", "key"), [("xyt", "pixel"), ("yxt", "pixel"), ("xt", "pixel"), ("pt", "polarity")])
def test_events_sorted_by_another_field_are_refused(run, name, fields, key):
    events = generate(SceneSpec(width=SIZE[0], height=SIZE[1], duration_s=3)).events
    with pytest.raises(UserError, match=f"sorted by {key}; sort them by time"):
        run(name, events[np.lexsort([events[field] for field in reversed(fields)])])


@pytest.mark.parametrize("name", ["clip.npz", "api"])
def test_a_sweep_with_a_stray_stamp_is_not_taken_to_be_sorted_by_x(run, name):
    events = make_events(np.arange(2400) * 50, np.arange(2400) // 10, np.arange(2400) % 10)
    events["t"][1000] = -(10**8)
    assert run(name, events)[1]["stray"] == 1


@pytest.mark.parametrize("name", ["clip.npz", "api"])
def test_one_polarity_with_a_corrupt_last_row_is_not_taken_to_be_sorted_by_polarity(run, name):
    events = CLEAN.copy()
    events["p"] = 1
    boxes, _ = run(name, np.concatenate([events, np.zeros(1, events.dtype)]))
    assert_array_equal(boxes, run(name, events)[0])
